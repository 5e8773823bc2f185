#include "frontends/cli/run/ownership.h"

#include <fmt/format.h>

#include <optional>
#include <set>

#include "frontends/cli/agreement.h"
#include "frontends/cli/run/record.h"
#include "frontends/cli/run/restart.h"
#include "frontends/io/file.h"
#include "frontends/io/npz.h"

namespace wholestep::cli {

namespace {

Provenance testimony_of(Output witness, const std::filesystem::path& file) {
  switch (witness) {
    case Output::restart:
    case Output::checkpoint:
    case Output::restart_copy: return read_restart(file).provenance;
    case Output::arrays:
    case Output::gradient: return provenance_in_record(io::read_npz_text(file, record_entry).value_or(""), file);
    default: return provenance_in_record(io::read_file(file), file);
  }
}

/// Why the results that go with a witness are not those of `ours`, if they are not.
std::optional<std::string> objection(const OutputFolder& folder, Output witness, const Provenance& ours) {
  const std::filesystem::path file = folder.path(witness);
  if (!folder.has(witness)) return fmt::format("no {} says which case they belong to", file.filename().string());
  try {
    const Provenance theirs = testimony_of(witness, file);
    const std::vector<std::string> found = differences(theirs.settings, ours.settings);
    if (!found.empty()) return fmt::format("they belong to another case: {}", fmt::join(found, "; "));
    if (theirs.changes.size() > ours.changes.size())
      return "they come from a run that changed " + theirs.changes[ours.changes.size()];
    return std::nullopt;
  } catch (const InputError& error) {
    return fmt::format("their case is unknown, because {}", error.what());
  }
}

}  // namespace

bool has_own(const OutputFolder& folder, Output output, const Provenance& provenance) {
  return folder.has(output) && !objection(folder, folder.witness_of(output), provenance);
}

void expect_no_other_case(const OutputFolder& folder, const Outputs& outputs, const Provenance& provenance) {
  on_lead([&] {
    std::set<Output> heard;
    for (const Output output : folder.existing(outputs)) {
      const Output witness = folder.witness_of(output);
      if (!heard.insert(witness).second) continue;
      if (const std::optional<std::string> reason = objection(folder, witness, provenance)) {
        throw InputError(
            fmt::format("this would replace results such as {}, and {}\n"
                        "use another --output-dir to keep them, or --overwrite to replace them",
                        folder.path(output).string(), *reason));
      }
    }
  });
}

}  // namespace wholestep::cli
