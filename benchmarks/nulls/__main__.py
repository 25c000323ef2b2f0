"""Print how often each test rejects a true null, and each 95% interval covers the truth.

python -m benchmarks.nulls [NAME...] [--runs 1000]
"""

import argparse
import sys

from benchmarks.nulls import designs, groups, held_out, models, rates, viewing

SIMULATIONS = {
    one.__name__: one for module in (designs, held_out, models, viewing, groups) for one in module.SIMULATIONS
}
MOST_WRONG, LEAST_COVERED = 0.08, 0.92

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"all, or some of: {', '.join(SIMULATIONS)}")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    asked, failed = parser.parse_args(), []
    for name in asked.names or SIMULATIONS:
        table = rates(SIMULATIONS[name], asked.runs, asked.seed)
        print(
            table.rename_axis(name).to_string(float_format="{:.3f}".format, na_rep=""), end="\n\n", flush=True
        )
        failed += list(table.index[(table["wrong"] > MOST_WRONG) | (table["covers"] < LEAST_COVERED)])
    sys.exit(f"Past the limits: {'; '.join(failed)}" if failed else 0)
