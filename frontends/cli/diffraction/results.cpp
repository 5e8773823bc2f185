#include "frontends/cli/diffraction/results.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "frontends/cli/console.h"
#include "frontends/cli/diffraction/overview.h"
#include "frontends/cli/tables.h"
#include "frontends/io/file.h"

namespace wholestep::cli::diffraction {
namespace {

constexpr const char* trace_file = "trace.json";

bool is_an_input(const io::ExperimentFile& description, const std::filesystem::path& path) {
  const auto is_it = [&](const std::string& name) {
    std::error_code absent;
    return std::filesystem::equivalent(description.path_of(name), path, absent);
  };
  return is_it(description.structure) || std::ranges::any_of(description.data, is_it);
}

std::filesystem::path folder_for(const Job& job, const std::vector<std::string>& names) {
  std::filesystem::path folder = output_folder(job.options());
  for (const std::string& name : names) {
    if (!is_an_input(job.inputs().description, folder / name)) continue;
    throw InputError(
        fmt::format("this would replace the input {}; choose another --output-dir", (folder / name).string()));
  }
  return folder;
}

/// A program is compiled for many sizes of block, so its kernels of one name count as one, of their mean size.
Report kernels_by_name(const std::vector<Report>& reports) {
  std::map<std::string, Report::Kernel> totals;
  for (const Report& report : reports) {
    for (const Report::Kernel& kernel : report.kernels) {
      Report::Kernel& total = totals[kernel.name];
      total = {kernel.name, total.bytes + kernel.bytes * kernel.launches, total.flops + kernel.flops * kernel.launches,
               total.launches + kernel.launches, total.seconds + kernel.seconds};
    }
  }
  Report merged;
  for (const auto& [name, total] : totals) {
    if (total.launches == 0) continue;
    merged.kernels.push_back(
        {name, total.bytes / total.launches, total.flops / total.launches, total.launches, total.seconds});
  }
  return merged;
}

void write_profile(const std::vector<Report>& reports, const std::filesystem::path& trace) {
  std::vector<ProgramReport> programs;
  for (const Report& report : reports) programs.push_back({.report = report});
  io::write_file(trace, trace_json(reports));
  print(phase_table(programs) + "\n" + profile_table({.purpose = "Kernels", .report = kernels_by_name(reports)}));
}

}  // namespace

std::filesystem::path output_folder(const ExperimentOptions& options) {
  if (!options.output_dir.empty()) return options.output_dir;
  std::filesystem::path folder = std::filesystem::canonical(options.folder);
  if (!std::filesystem::is_directory(folder)) folder = folder.parent_path();
  return "output" / folder.filename();
}

Results::Results(const Job& job, const std::vector<std::string>& names, std::function<void()> last_act)
    : job_(job),
      folder_(folder_for(job, names)),
      lock_(folder_, "experiment"),
      guard_([this, last_act = std::move(last_act)] {
        last_act ? last_act() : tell("wholestep: interrupted\n");
        lock_.remove_file();
      }) {
  catch_interrupts();
  job.remark(headline(job));
}

void Results::finish() const {
  if (job_.options().compile.profile) write_profile(job_.experiment().reports(), folder_ / trace_file);
  job_.show(fmt::format("{} in all; the results are in {}\n", format_duration(job_.seconds()), folder_.string()));
}

}  // namespace wholestep::cli::diffraction
