#include "frontends/cli/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "frontends/cli/console.h"

namespace wholestep::cli {
namespace {

double ratio(double amount, double whole) { return whole > 0 ? amount / whole : 0; }

}  // namespace

std::string phase_table(const std::vector<ProgramReport>& programs) {
  std::vector<Report::Phase> totals;
  for (const ProgramReport& program : programs) {
    for (const Report::Phase& phase : program.report.phases) {
      auto total = std::ranges::find(totals, phase.name, &Report::Phase::name);
      if (total == totals.end()) total = totals.insert(total, {phase.name});
      total->seconds += phase.seconds;
    }
  }
  std::string table = fmt::format("Compilation\n{:>10}  phase\n", "ms");
  for (const Report::Phase& phase : totals) table += fmt::format("{:10.2f}  {}\n", 1e3 * phase.seconds, phase.name);
  return table;
}

std::string work_table(const ProgramReport& program, Device device) {
  const auto resources = [device](const auto& registers, std::string_view shared, std::string_view spilled) {
    return device == Device::cuda ? fmt::format(" {:>9} {:>10} {:>8}", registers, shared, spilled) : "";
  };
  std::string table =
      fmt::format("{}: {}, {} of working memory\n", program.purpose, counted(program.report.kernels.size(), "kernel"),
                  format_bytes(program.report.arena_bytes));
  table += fmt::format("{:>10} {:>10}{}  kernel\n", "traffic", "MFLOP", resources("registers", "shared", "spills"));
  for (const Report::Kernel& kernel : program.report.kernels) {
    table +=
        fmt::format("{:>10} {:10.3f}{}  {}\n", format_bytes(kernel.bytes), 1e-6 * kernel.flops,
                    resources(kernel.registers, format_bytes(kernel.shared_bytes), format_bytes(kernel.spilled_bytes)),
                    kernel.name);
  }
  return table;
}

std::string profile_table(const ProgramReport& program) {
  std::vector<Report::Kernel> kernels = program.report.kernels;
  std::ranges::sort(kernels, std::greater{}, &Report::Kernel::seconds);
  double total = 0;
  for (const Report::Kernel& kernel : kernels) total += kernel.seconds;

  std::string table = fmt::format("{}\n{:>10} {:>6} {:>9} {:>7} {:>8}  kernel\n", program.purpose, "ms", "share",
                                  "launches", "GB/s", "GFLOP/s");
  for (const Report::Kernel& kernel : kernels) {
    const double launches_per_nanosecond = ratio(kernel.launches, 1e9 * kernel.seconds);
    table += fmt::format("{:10.2f} {:5.1f}% {:9} {:7.1f} {:8.1f}  {}\n", 1e3 * kernel.seconds,
                         100 * ratio(kernel.seconds, total), kernel.launches, kernel.bytes * launches_per_nanosecond,
                         kernel.flops * launches_per_nanosecond, kernel.name);
  }
  return table;
}

}  // namespace wholestep::cli
