#include "frontends/cli/run/profile.h"

#include "frontends/cli/console.h"
#include "frontends/cli/tables.h"
#include "frontends/io/file.h"

namespace wholestep::cli {

void report_profile(const std::vector<ProgramReport>& programs, const std::filesystem::path& trace_file) {
  std::vector<Report> reports;
  std::string tables = phase_table(programs) + "\n";
  for (const ProgramReport& program : programs) {
    reports.push_back(program.report);
    tables += profile_table(program) + "\n";
  }
  io::write_file(trace_file, trace_json(reports));
  print(tables);
}

}  // namespace wholestep::cli
