"""Opening a network with LiteRT."""

from ai_edge_litert.interpreter import Interpreter

from mmkp_ros.core.quiet import silenced


def open_interpreter(content: bytes) -> Interpreter:
    with silenced():
        interpreter = Interpreter(model_content=content, num_threads=1)
        interpreter.allocate_tensors()
    return interpreter
