"""The kinds of policy that can be stored, as plain data and back."""

from dataclasses import fields
from typing import Any

from ai.policies.base import Policy
from ai.policies.graph import Graph
from ai.policies.network import Network
from ai.policies.scripted import Random
from ai.policies.tree import Tree

KINDS: dict[str, type[Policy]] = {kind.kind: kind for kind in (Network, Graph, Tree, Random)}


def to_data(policy: Policy) -> dict[str, Any]:
    data = {field.name: getattr(policy, field.name) for field in fields(policy)}
    for name, value in data.items():
        if getattr(value, "dtype", None) == "float64":
            data[name] = value.astype("float32")  # as it is played
    return {"kind": policy.kind} | data


def from_data(data: dict[str, Any]) -> Policy:
    """Raises `ValueError`, `KeyError` or `TypeError` if the data is no policy."""
    policy = KINDS[data["kind"]](**{name: value for name, value in data.items() if name != "kind"})
    if type(policy.inputs) is not int or type(policy.actions) is not int or not policy.is_sound():
        raise ValueError(f"its {policy.kind} is inconsistent")
    return policy
