"""A model as one ONNX graph, from the table's columns to the user's units and labels."""
