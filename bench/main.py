"""Runs each benchmark beside its peer, on equal cores, and prints Markdown."""

import argparse
import defects
import gallery
import harness
import imaging
import networks
import os
import pictures
import quality
import scaling
import systems
import tables
import tempfile
import volumes
from pathlib import Path

BENCHMARKS = {
    "mnist": networks.mnist,
    "table": networks.table,
    "tables": tables.tables,
    "ranks": networks.ranks,
    "unet": networks.unet,
    "tomography": imaging.speed,
    "scan": imaging.whole_job,
    "preview": defects.preview,
    "defects": defects.defects,
    "stopping": imaging.stopping,
    "sweeps": volumes.sweeps,
    "stack": volumes.stack,
    "slabs": volumes.slabs,
    "cone": volumes.cone,
    "synchrotron": volumes.synchrotron,
    "sparse": systems.sparse,
    "least-squares": systems.least_squares,
    "gallery": gallery.gallery,
    "pictures": pictures.pictures,
    "python": systems.python,
    "checkpoints": systems.checkpoints,
    "growth": systems.growth,
    "kernels": systems.kernels,
    "cores": scaling.cores,
    "sleep": scaling.sleep,
    "tcp": scaling.tcp,
    "methods": quality.methods,
    "priors": quality.priors,
    "rates": quality.rates,
    "simulation": scaling.simulation,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"unknown: {', '.join(unknown)}")
    os.sched_setaffinity(0, harness.CORES[:1])
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            print(f"\n### {name}\n", flush=True)
            is_heading = True
            for row in BENCHMARKS[name]():
                print("| " + " | ".join(row) + " |" if row else "", flush=True)
                if is_heading:
                    print("| --- " * len(row) + "|")
                is_heading = not row
            os.chdir(Path.home())
