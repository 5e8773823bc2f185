#include "frontends/cli/run/claim.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <utility>

#include "frontends/cli/agreement.h"
#include "frontends/cli/console.h"

namespace wholestep::cli {
namespace {

Testimony testimony_of(const Holding& holding) try { return holding.examine(); } catch (const InputError& error) {
  return {Standing::foreign, fmt::format("their case is unknown, because {}", error.what())};
}

std::filesystem::path make_numbered_folder(const std::filesystem::path& stem) {
  for (int number = 1;; ++number) {
    const std::filesystem::path folder = stem.string() + std::to_string(number);
    if (!exists(symlink_status(folder)) && create_directory(folder)) return folder;
  }
}

}  // namespace

bool same_place(const std::filesystem::path& a, const std::filesystem::path& b) {
  const auto place = [](const std::filesystem::path& path) {
    std::error_code error;
    const std::filesystem::path resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
    return error ? path : resolved;
  };
  return place(a) == place(b);
}

void expect_inputs_kept(const std::vector<InputFile>& inputs, const Paths& outputs) {
  for (const auto& [input, role] : inputs) {
    for (const std::filesystem::path& output : outputs) {
      if (!same_place(input, output)) continue;
      throw InputError(
          fmt::format("this would replace the input {}: it is also {}\n"
                      "copy it elsewhere, or send the results to another place, as --output-dir does",
                      output.string(), role));
    }
  }
}

Claim::Claim(const Terms& terms) : shelf_(terms.shelf), quiet_(terms.quiet) {
  on_lead([&] {
    for (const Holding& holding : terms.holdings) expect_inputs_kept(terms.inputs, holding.files);
    if (terms.overwrite) return;
    for (const Holding& holding : terms.holdings) {
      const Standing standing = hear(holding);
      if (&holding == &terms.holdings.front()) standing_ = standing;
    }
  });
  standing_ = from_lead(standing_);
}

Standing Claim::hear(const Holding& holding) {
  Paths present = holding.files;
  std::erase_if(present, [](const std::filesystem::path& file) { return !exists(file); });
  if (present.empty()) return Standing::free;
  const auto [standing, reason] = testimony_of(holding);
  if (standing == Standing::foreign) {
    throw InputError(
        fmt::format("this would replace results such as {}, and {}\n"
                    "use another --output-dir to keep them, or --overwrite to replace them",
                    present.front().string(), reason));
  }
  if (standing == Standing::superseded) to_move_.insert(to_move_.end(), present.begin(), present.end());
  return standing;
}

void Claim::make_way() {
  if (!is_lead() || (to_move_.empty() && to_copy_.empty())) return;
  const std::filesystem::path folder = make_numbered_folder(shelf_);
  for (const std::filesystem::path& file : std::exchange(to_copy_, {})) copy_file(file, folder / file.filename());
  for (const std::filesystem::path& file : std::exchange(to_move_, {})) rename(file, folder / file.filename());
  if (!quiet_) tell(fmt::format("the earlier results are kept in {}\n", folder.string()));
}

}  // namespace wholestep::cli
