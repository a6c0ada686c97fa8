"""What can be learned about a trained model, or made from it: deaths, trees, ONNX."""
