"""Gathers the licences of what the wheel takes from a conda environment, with a list of the packages and their sources.

usage: licenses.py ENVIRONMENT BUNDLE
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

COMPILED_IN = {"cli11", "eigen", "fmt", "gemmi", "libstdcxx", "llvmdev", "nlohmann_json", "tomlplusplus"}
COMPILED_IN |= {"libboost-headers", "yaml-cpp-static"}
COPIED = {"font-ttf-dejavu-sans-mono", "ld_impl_linux-64", "sleef"}
LINKED = ("cairo", "fontconfig", "gif", "iconv", "netcdf", "openblas", "xxhash", "zip", "zstd")


def loaded_libraries(environment: Path) -> set[str]:
    """Their paths within the environment, for those that are linked and all that they load."""
    linked = [environment / f"lib/lib{name}.so" for name in LINKED]
    listing = subprocess.run(["ldd", *linked], check=True, capture_output=True, text=True).stdout
    paths = [Path(path.replace("/own-lib", "/lib")).resolve() for path in re.findall(r"=> (.*) \(", listing)]
    paths += [path.resolve() for path in linked]
    return {str(path.relative_to(environment)) for path in paths if path.is_relative_to(environment)}


def gather(environment: Path, folder: Path) -> None:
    libraries = loaded_libraries(environment)
    lines = ["The wheel holds parts of these conda-forge packages. Each one's recipe names the source of its build.\n"]
    folder.mkdir()
    for record in sorted((environment / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in COMPILED_IN | COPIED and libraries.isdisjoint(package["files"]):
            continue
        lines.append(f"{package['name']} {package['version']} {package['build']}: {package['license']}")
        info = Path(package["extracted_package_dir"]) / "info"
        if (info / "licenses").exists():
            shutil.copytree(info / "licenses", folder / package["name"])
        for file in map(Path, package["files"]):
            if file.is_relative_to("share/licenses"):
                shutil.copy(environment / file, folder / f"{package['name']}-{file.name}")
    (folder / "PACKAGES").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    gather(Path(sys.argv[1]).resolve(), Path(sys.argv[2]) / "licenses")
