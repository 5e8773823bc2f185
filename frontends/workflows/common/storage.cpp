#include "frontends/workflows/common/storage.h"

#include <fmt/core.h>
#include <wholestep/machine.h>
#include <wholestep/ranks.h>
#include <xxhash.h>

#include <algorithm>
#include <memory>
#include <new>
#include <numeric>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::workflows {
namespace {

constexpr int max_json_depth = 100;

double bytes_of(const io::LazyArray& array) {
  return std::accumulate(array.shape().begin(), array.shape().end(), 1.0 * itemsize(array.dtype()), std::multiplies());
}

bool is_deeper_than(int levels, const nlohmann::json& json) {
  const auto is_too_deep = [&](const nlohmann::json& inner) { return is_deeper_than(levels - 1, inner); };
  return json.is_structured() && (levels == 0 || std::any_of(json.begin(), json.end(), is_too_deep));
}

}  // namespace

std::vector<std::string> differences(const Settings& theirs, const Settings& ours) {
  std::vector<std::string> found;
  for (const auto& [key, value] : ours) {
    const std::string other = theirs.contains(key) ? theirs.at(key) : "absent";
    if (other != value) found.push_back(fmt::format("{} is {} there and {} here", key, other, value));
  }
  for (const auto& [key, value] : theirs) {
    // These tables have keys with no default, such as a limiter's or a restraint's.
    const bool is_optional = std::ranges::any_of(std::array{"geometry.", "inputs.", "sample.", "refinement."},
                                                 [&](const char* table) { return key.starts_with(table); });
    if ((is_optional || key == integrator_key || key == goal_key) && !ours.contains(key))
      found.push_back(fmt::format("{} is {} there and absent here", key, value));
  }
  return found;
}

// The name of a case is that of a file, which need not be UTF-8.
std::string json_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

void write_json(const std::filesystem::path& file, const Json& json) { io::write_file(file, json_text(json)); }

Checksum& Checksum::add(std::string_view text) {
  value_ = XXH3_64bits_withSeed(text.data(), text.size(), value_);
  return *this;
}

Checksum& Checksum::add(const io::LazyArray& array) {
  add(to_string(array.dtype())).add(to_string(array.shape()));
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(), XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_64bits_reset_withSeed(state.get(), value_);
  array.for_each_slab([&](std::int64_t, const Array& slab) {
    XXH3_64bits_update(state.get(), slab.bytes().data(), slab.bytes().size());
  });
  value_ = XXH3_64bits_digest(state.get());
  return *this;
}

std::string Checksum::text() const { return fmt::format("{:016x}", value_); }

io::LazyNpz open_saved_arrays(const std::filesystem::path& file) {
  io::LazyNpz content = io::open_npz(file);
  double bytes = 0;
  for (const auto& [name, array] : content.arrays) bytes += bytes_of(array);
  const double limit = 1.0 * memory_limit() * ranks::count();
  if (bytes <= limit) return content;
  io::fail_to_read(file, fmt::format("its arrays unpack to {}, and {} of memory is all there is", format_bytes(bytes),
                                     format_bytes(limit)));
}

nlohmann::json parse_saved_json(const std::string& text, const std::filesystem::path& file) {
  nlohmann::json json = nlohmann::json::parse(text);
  if (!is_deeper_than(max_json_depth, json)) return json;
  io::fail_to_read(file, fmt::format("its JSON is nested more than {} deep", max_json_depth));
}

}  // namespace wholestep::workflows
