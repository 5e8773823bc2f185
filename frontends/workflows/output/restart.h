#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "frontends/io/npz.h"
#include "frontends/workflows/output/provenance.h"

namespace wholestep::workflows {

/// What tells a frame of one history from that of another.
struct FrameMark {
  std::int64_t step = 0;
  /// Of its diagnostics.
  std::string checksum;

  friend bool operator==(const FrameMark&, const FrameMark&) = default;
};

struct Restart {
  Provenance provenance;
  std::int64_t step = 0;
  /// By field, in the model's own form, since a trip to the grid and back would change the last bits.
  std::map<std::string, io::LazyArray> state;
  /// Parts of the state that another reader of the file must not take for fields.
  std::map<std::string, io::LazyArray> carried;
  /// To write, any further entries. Once read, all of them.
  nlohmann::json metadata = nlohmann::json::object();
  /// The last that the history had when this was written.
  std::optional<FrameMark> frame;
  /// Of a file that was read: what identifies it, and who wrote it.
  std::string checksum;
  bool is_drbxs = false;
};

/// Atomically.
void write_restart(const std::filesystem::path& file, const Restart& restart, io::Compression compression);

/// A file that is incomplete, altered or of another format version is an InputError that names the cause.
[[nodiscard]] Restart read_restart(const std::filesystem::path& file);
/// This also takes a file by DRBX, whose provenance is no more than its time.
[[nodiscard]] Restart read_any_restart(const std::filesystem::path& file);

/// Reads a file again only if it has been replaced.
class RestartCache {
 public:
  [[nodiscard]] Restart read(const std::filesystem::path& file);
  /// Closes what it has open.
  void clear() { entries_.clear(); }

 private:
  std::map<std::filesystem::path, std::pair<std::filesystem::file_time_type, Restart>> entries_;
};

/// Throws an InputError that names each of these settings that the restart does not share.
void expect_structure(const Restart& restart, const Settings& structure, const std::string& file);

}  // namespace wholestep::workflows
