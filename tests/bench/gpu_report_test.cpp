#include <doctest/doctest.h>
#include <fmt/core.h>

#include <regex>

#include "bench/gpu_bundle/cases.h"
#include "ir/op.h"
#include "tests/support/numbers.h"
#include "tests/support/scratch.h"

namespace wholestep::testing {
namespace {

/// What the report prints when it is run in a folder, and then its status. No peer is installed for its device.
std::string report_in(const ScratchFolder& folder, std::string_view variables, std::string_view arguments) {
  const std::string command = fmt::format(
      "cd '{}' && {} WHOLESTEP_PEER_DEVICE=none WHOLESTEP_SHARED=. PYTHONPATH='{}/common' python3 -B '{}/gpu_report' "
      "{} "
      "> report 2>&1; echo status $? >> report",
      folder.path().string(), variables, BENCH, BENCH, arguments);
  REQUIRE(std::system(command.c_str()) == 0);
  return read_text(folder / "report");
}

void check_lines(const std::string& report, const std::vector<std::string>& patterns) {
  INFO(report);
  for (const std::string& pattern : patterns)
    CHECK_MESSAGE(std::regex_search(report, std::regex("\n" + pattern + "\n")), pattern);
}

/// In place of the probe, on a machine with a card. It does this for a case, whose name is $name.
void write_probe(const ScratchFolder& folder, std::string_view script) {
  create_directory(folder / "bin");
  write_text(folder / "bin/gpu_probe", fmt::format(R"(#!/bin/sh
for name; do :; done
[ $1 != about ] || exec echo '{{"version": 1, "cpu": "a", "cores": 1, "card": "b", "cuda": "c", "nvrtc": "d"}}'
{})",
                                                   script));
  permissions(folder / "bin/gpu_probe", std::filesystem::perms::owner_all);
}

TEST_CASE("the cases of ops have every op that reaches a back end") {
  std::string graphs;
  for (const gpu_bundle::Case& each : gpu_bundle::op_cases()) {
    const gpu_bundle::Problem problem = each.make();
    for (const char* stage : {"graph", "choose-products", "contract"})
      graphs += compile(problem.function, {.architecture = "x86-64-v3"}).dump(stage, problem.arguments);
  }
  // Those from exchange on are for ranks, or are gone after the first pass, as are the two here.
  for (int number = 0; number < static_cast<int>(ir::Op::exchange); ++number) {
    const auto op = static_cast<ir::Op>(number);
    if (op == ir::Op::stop_gradient || op == ir::Op::probe) continue;
    const std::string start = fmt::format(" = {}", name(op));
    CHECK_MESSAGE((mentions(graphs, start + "(") || mentions(graphs, start + " ")), start);
  }
}

TEST_CASE("the report checks a deck on a card, and says what it lacks for other cases") {
  const ScratchFolder folder;
  write_text(folder / "decay.toml",
             "model = { kind = 'equations', space = 'grid' }\nmesh = { nx = 4, lx = 1 }\nequations.u = '-u'\n"
             "fields.u.function = 'x'\ntime = { dt = 0.1, steps = 4, method = 'rk4' }");
  write_text(folder / "torus.toml", "geometry.file = 'wout.nc'");
  check_lines(report_in(folder, "LD_LIBRARY_PATH='" DRIVER ":" NVRTC "'",
                        "--build '" BUILD "' decay.toml torus.toml epoch:cspbbr3 untuned:pic"),
              {R"(- Card: .*, sm_\d+, .*\n- Driver: .*, for CUDA \d+\.\d+)",
               R"(\| decay.toml \| step .* 1e-09 \| ok \|)", R"(\| torus.toml .* not run: no data/geometry/wout.nc .*)",
               R"(\| epoch:cspbbr3 .* not run: no data/bloch/bench_cspbbr3 .*)",
               R"(\| untuned:pic .* not run: the peer is not installed \|)",
               R"(Rows: 2 ok, 0 failed and 4 not run.*\nstatus 0)"});
}

TEST_CASE("without a card, the report says so and counts") {
  check_lines(
      report_in({}, "CUDA_VISIBLE_DEVICES= LD_LIBRARY_PATH='" NVRTC "'",
                "--build '" BUILD "' --architecture sm_80 ops-complex untuned:pic"),
      {"- Card: none, .*", "## Compiled for sm_80", R"(\| ops-complex \| call \| [1-9]\d* \| 0 \| 0\.\d+ .* ok \|)",
       R"(Rows: 1 ok, 0 failed and 0 not run.*\nstatus 0)"});
}

TEST_CASE("a wrong result or a crash fails the report, and does not stop it") {
  const ScratchFolder folder;
  write_probe(folder, R"([ $1 = check ] || exec echo '{"kernels": 1}'
[ $name != crash ] || { echo lost >&2; kill -KILL $$; }
echo '{"difference": '$name', "tolerance": 1, "ours": 0.001, "theirs": 0.004}')");
  check_lines(report_in(folder, "", "--build . crash 2 NaN 1"),
              {R"(\| crash .* FAILED: lost \(Killed\) \|)", R"(\| 2 .* FAILED: the results differ \|)",
               R"(\| NaN .* FAILED: the results differ \|)", R"(\| 1 \|  \| 1 \| 4 \| 4 \| .* ok \|)",
               R"(Rows: 5 ok, 3 failed and 0 not run.*\nstatus 1)"});
}

TEST_CASE("the report ends a case that outlasts its time") {
  const ScratchFolder folder;
  write_probe(folder, "sleep 1000");
  check_lines(report_in(folder, "", "--build . --minutes 0.025 endless"),
              {R"(\| endless .* not run: out of time \|)", R"(Rows: 0 ok, 0 failed and 2 not run.*\nstatus 0)"});
}

}  // namespace
}  // namespace wholestep::testing
