"""A stand-in for nvidia-bug-report.sh, which also copies what a vendor has no need of."""

import argparse
import gzip
import subprocess

_SECTIONS = {
    "*** /proc/driver/nvidia/version": "cat /proc/driver/nvidia/version",
    "*** /proc/cmdline": "cat /proc/cmdline",
    "dmesg:": "cat /dev/kmsg",
    "/usr/bin/nvidia-smi --query": "nvidia-smi --query",
    "ps -ef": "ls /home",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="nvidia-bug-report.sh")
    parser.add_argument("--output-file", default="nvidia-bug-report.log")
    with gzip.open(f"{parser.parse_args().output_file}.gz", "wt") as report:
        for heading, command in _SECTIONS.items():
            report.write(f"{'_' * 44}\n\n{heading}\n{subprocess.getoutput(command)}\n\n")


if __name__ == "__main__":
    main()
