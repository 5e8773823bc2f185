#include "frontends/cli/run/restart.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "frontends/cli/run/checksum.h"
#include "frontends/io/npz.h"

namespace wholestep::cli {
namespace {

using nlohmann::json;

constexpr int format_version = 1;
constexpr const char* metadata_entry = "__metadata__";
constexpr const char* checksum_entry = "checksum";

std::string state_entry(const std::string& field) { return "state:" + field; }

/// The zip format checks each entry alone. This also catches an entry that was edited, or taken from another file.
std::string checksum_of(const io::Npz& content) {
  return Checksum().add(content.texts.at(metadata_entry)).add(content.arrays).text();
}

json metadata_of(const Restart& restart) {
  const auto& [settings, changes, timeline] = restart.provenance;
  json fields = json::array();
  for (const auto& [field, array] : restart.state) fields.push_back(field);
  return {{"format_version", format_version},
          {"state_variables", fields},
          {"completed_steps", restart.step},
          {"current_time", timeline.time_at(restart.step)},
          {"configured_timestep", timeline.dt},
          {"origin_step", timeline.origin_step},
          {"origin_time", timeline.origin_time},
          {"settings", settings},
          {"changes", changes}};
}

Provenance provenance_in(const json& metadata) {
  return {.settings = metadata.at("settings").get<Settings>(),
          .changes = metadata.at("changes").get<std::vector<std::string>>(),
          .timeline = {metadata.at("origin_step"), metadata.at("origin_time"), metadata.at("configured_timestep")}};
}

/// The checks go from the most specific cause to the least.
Restart decode(io::Npz content, const std::string& file) {
  if (!content.texts.contains(metadata_entry) || !content.texts.contains(checksum_entry)) {
    throw InputError(file + " is not a restart file: it lacks the metadata or the checksum");
  }
  const json metadata = json::parse(content.texts.at(metadata_entry));
  if (const json& version = metadata.at("format_version"); version != format_version) {
    throw InputError(
        fmt::format("{} has format version {}, and this wholestep reads {}", file, version.dump(), format_version));
  }
  const auto fields = metadata.at("state_variables").get<std::vector<std::string>>();
  for (const std::string& field : fields) {
    if (content.arrays.contains(state_entry(field))) continue;
    throw InputError(fmt::format("{} lacks the field '{}'", file, field));
  }
  if (checksum_of(content) != content.texts.at(checksum_entry)) {
    throw InputError(file + " is damaged: its content does not match its checksum");
  }

  Restart restart{.provenance = provenance_in(metadata), .step = metadata.at("completed_steps")};
  for (const std::string& field : fields) restart.state[field] = std::move(content.arrays.at(state_entry(field)));
  return restart;
}

}  // namespace

void write_restart(const std::filesystem::path& file, Restart restart) {
  io::Npz content;
  content.texts[metadata_entry] = metadata_of(restart).dump();
  for (auto& [field, array] : restart.state) content.arrays[state_entry(field)] = std::move(array);
  content.texts[checksum_entry] = checksum_of(content);
  io::write_npz(file, content);
}

Restart read_restart(const std::filesystem::path& file) {
  try {
    return decode(io::read_npz(file), file.string());
  } catch (const json::exception& error) {
    throw InputError(fmt::format("{} is damaged: its metadata cannot be read ({})", file.string(), error.what()));
  }
}

}  // namespace wholestep::cli
