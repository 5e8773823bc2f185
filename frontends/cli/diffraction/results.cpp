#include "frontends/cli/diffraction/results.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "frontends/cli/agreement.h"
#include "frontends/cli/console.h"
#include "frontends/cli/diffraction/overview.h"
#include "frontends/cli/tables.h"
#include "frontends/io/file.h"

namespace wholestep::cli::diffraction {
namespace {

constexpr const char* trace_file = "trace.json";

std::vector<InputFile> files_of(const io::ExperimentFile& description) {
  std::vector<InputFile> files{{description.path, "the experiment"},
                               {description.path_of(description.structure), "the structure"}};
  for (const std::string& name : description.data) files.push_back({description.path_of(name), "a data file"});
  return files;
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

Holding kept_unless(bool is_free, Paths files) {
  return {std::move(files), [is_free] { return Testimony{is_free ? Standing::free : Standing::superseded}; }};
}

Results::Results(const Job& job, const Survey& survey, std::function<void(Standing)> last_act)
    : job_(job),
      folder_(output_folder(job.options())),
      lock_(folder_, "experiment"),
      claim_({.inputs = files_of(job.inputs().description),
              .holdings = survey(folder_),
              .overwrite = job.options().overwrite,
              .shelf = folder_ / "earlier_",
              .quiet = job.options().quiet}),
      guard_([this, last_act = std::move(last_act)] {
        last_act ? last_act(standing()) : tell("wholestep: interrupted\n");
        lock_.remove_file();
      }) {
  catch_interrupts();
  job.remark(headline(job));
  on_lead([&] { claim_.make_way(); });
}

void Results::finish() const {
  if (job_.options().compile.profile) write_profile(job_.experiment().reports(), folder_ / trace_file);
  job_.show(fmt::format("{} in all; the results are in {}\n", format_duration(job_.seconds()), folder_.string()));
}

}  // namespace wholestep::cli::diffraction
