"""Run the benchmarks one after another, each in a process of its own."""

import subprocess
import sys
from pathlib import Path

from datasets import argument_parser

SCRIPTS = {
    path.stem: path
    for path in sorted(Path(__file__).parent.glob("*.py"))
    if path.stem != "run" and "\ndef main(" in path.read_text()
}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SCRIPTS, default=list(SCRIPTS))
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n== {name}", flush=True)
        reads_data = "argument_parser(" in SCRIPTS[name].read_text()
        data = ["--data", arguments.data] if reads_data else []
        subprocess.run([sys.executable, SCRIPTS[name], *data], check=True)


if __name__ == "__main__":
    main()
