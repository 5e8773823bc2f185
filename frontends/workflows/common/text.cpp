#include "frontends/workflows/common/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "frontends/io/file.h"

namespace wholestep::workflows {
namespace {

double ratio(double amount, double whole) { return whole > 0 ? amount / whole : 0; }

}  // namespace

std::string format_bytes(double bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, units[unit]);
}

std::string format_duration(double seconds) {
  if (seconds < 10) return fmt::format("{:.2f} s", seconds);
  const double whole = std::round(seconds);
  if (whole < 60) return fmt::format("{:.0f} s", whole);
  const double minutes = std::floor(whole / 60);
  if (minutes < 60) return fmt::format("{:.0f} min {:02.0f} s", minutes, std::fmod(whole, 60));
  return fmt::format("{:.0f} h {:02.0f} min", std::floor(minutes / 60), std::fmod(minutes, 60));
}

std::string counted(long long count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string name_of(Device device) { return device == Device::cuda ? "cuda" : "cpu"; }

std::string ranks_text(const Sharding& sharding) {
  if (ranks::count() == 1) return "";
  const std::string text = fmt::format(", on {} ranks", ranks::count());
  return sharding.grid.empty() ? text : fmt::format("{} as {}", text, fmt::join(sharding.parts, " x "));
}

std::string advice_on_memory() {
  return fmt::format(
      "this process may use {}; raise its limit (ulimit -v, or the job's), or try fewer --threads, a smaller case, "
      "--precision float32 or a smaller --memory",
      format_bytes(memory_limit()));
}

std::string advice_on(const SolveError& error) {
  if (error.status().of_newton)
    return "there may be none; if there is, start nearer to it, as from the last fields of a run";
  if (error.status().stalled_at && error.status().iterations == 0)
    return "the rates are not finite there: a term is undefined, or overflows, as any does beyond 3e38 in float32";
  if (error.status().stalled_at) {
    return "the solution may be unbounded there, or a term undefined; if not, a larger time.max_attempts or "
           "time.tolerance may help, as may \"implicit\" in place of \"adaptive\", or in a deck of DRBX's a larger "
           "solver.mxstep, solver.rtol or solver.atol";
  }
  if (!std::isfinite(error.status().residual)) return "the run has blown up; `wholestep run` of this case finds why";
  return "a larger solver.max_iterations or solver.tolerance may help";
}

std::string files_text(const std::vector<std::filesystem::path>& files) {
  std::string text;
  for (const std::filesystem::path& file : files) text += "  " + file.string() + "\n";
  return text;
}

KernelCounts count_kernels(const std::vector<ProgramReport>& programs) {
  KernelCounts counts;
  for (const ProgramReport& program : programs) {
    counts.compiled += program.report.kernels_compiled;
    counts.cached += program.report.kernels_cached;
  }
  return counts;
}

std::string costs_text(const Costs& costs) {
  return fmt::format("{} in all: {} compiling, {} stepping", format_duration(costs.total_seconds),
                     format_duration(costs.compile_seconds), format_duration(costs.stepping_seconds));
}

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
  if (const Cost::Work& step = program.report.cost.step; device == Device::cuda && step.launches > 0) {
    table += fmt::format("Each step: {:g} launches, {:g} waits for the host, {} of traffic\n", step.launches,
                         step.host_waits, format_bytes(step.bytes));
  }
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

std::string write_profile(const std::vector<ProgramReport>& programs, const std::filesystem::path& trace) {
  std::vector<Report> reports;
  std::string tables = phase_table(programs) + "\n";
  for (const ProgramReport& program : programs) {
    reports.push_back(program.report);
    tables += profile_table(program) + "\n";
  }
  io::write_file(trace, trace_json(reports));
  return tables;
}

}  // namespace wholestep::workflows
