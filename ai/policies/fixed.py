from ai.policies.scripted import Random as Random
