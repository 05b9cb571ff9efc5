from importlib.util import find_spec

# A robot's workspace has no TensorFlow.
collect_ignore_glob = [] if find_spec("keras") else ["test_*.py"]
