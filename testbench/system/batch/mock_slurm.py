"""sbatch, squeue and scancel, as far as their manuals say which jobs they see.

The state is in the folder MOCK_SLURM: `job.json` while there is a job, `silent` while the
controller is away, and `calls`. No task starts by itself.
"""

import argparse
import json
import os
import sys
from pathlib import Path

STATE = Path(os.environ["MOCK_SLURM"])
JOB = STATE / "job.json"


def submit(options):
    clusters = options.clusters or os.environ.get("SBATCH_CLUSTERS")
    cluster = clusters.split(",")[-1] if clusters else "local"
    JOB.write_text(json.dumps({
        "name": options.job_name, "partition": options.partition, "cluster": cluster,
        "array": options.array or os.environ.get("SBATCH_ARRAY_INX"), "script": options.script,
        "cores": int(options.cpus_per_task or 1)}))
    print(f"77;{cluster}" if clusters else "77", flush=True)
    print("sbatch: warning: a remark from the site", file=sys.stderr)


def selected_job(program, options):
    if not JOB.exists():
        return None
    job = json.loads(JOB.read_text())
    partition = os.environ.get(f"{program.upper()}_PARTITION", job["partition"])
    is_hidden = job["partition"] == "hidden" and program == "squeue" and not options.all
    is_selected = (job["name"] == options.name and job["partition"] == partition
                   and job["cluster"] in (options.clusters or "local").split(","))
    return job if is_selected and not is_hidden else None


def answer(program, options):
    if (STATE / "silent").exists():
        sys.exit(f"{program}: error: Unable to contact slurm controller (connect failure)")
    if program == "sbatch":
        submit(options)
    elif job := selected_job(program, options):
        print(job["name"]) if program == "squeue" else JOB.unlink()


def main(program, *words):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name in "--name", "--job-name", "--partition", "--array", "--cpus-per-task":
        parser.add_argument(name)
    parser.add_argument("-M", "--clusters")
    parser.add_argument("--all", action="store_true")
    options, rest = parser.parse_known_args(words)
    options.script = rest[-1]
    try:
        answer(program, options)
    finally:
        with (STATE / "calls").open("a") as calls:
            print(program, file=calls)


if __name__ == "__main__":
    main(*sys.argv[1:])
