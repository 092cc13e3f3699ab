"""`trainpick export`: a study's model as an ONNX file."""

from importlib.util import find_spec
from pathlib import Path

from harness.cli.arguments import Parser
from harness.common.errors import InputError


def main(arguments: list[str]) -> int:
    """Write the file, and print its inputs and outputs."""
    parser = Parser("export")
    add = parser.add_argument
    add("study", metavar="STUDY_DIR")
    add("--out", type=Path, required=True, metavar="FILE.onnx")
    add("--model", metavar="MODULE.NAME", help="what builds the network, if it is your own class")
    options = parser.parse_intermixed_args(arguments)
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise InputError("export needs the onnx extra: pip install 'trainpick[onnx]'")
    _check_out(options.out)

    from harness.common.files import write_whole
    from harness.common.text import one_line
    from harness.model.onnx.export import to_onnx
    from harness.model.saved import load_table_model

    exported = to_onnx(load_table_model(options.study, options.model))
    write_whole(options.out, exported.SerializeToString())
    for each in exported.graph.input:
        print(one_line(f"input   {each.name}: {each.doc_string}"))
    for each in exported.graph.output:
        print(one_line(f"output  {each.name}"))
    return 0


def _check_out(out: Path) -> None:
    import onnx
    from google.protobuf.message import DecodeError

    if out.suffix.lower() != ".onnx":
        raise InputError(f"the output is ONNX; use --out {out.stem or 'model'}.onnx")
    try:
        maker = onnx.load_from_string(out.read_bytes()).producer_name if out.exists() else None
    except DecodeError:
        maker = ""
    if maker not in (None, "trainpick"):
        raise InputError(f"{out} is not trainpick's, and would be overwritten; choose another name")
