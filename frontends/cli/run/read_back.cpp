#include "frontends/cli/run/read_back.h"

#include <fmt/core.h>
#include <wholestep/machine.h>
#include <wholestep/ranks.h>

#include <algorithm>
#include <numeric>

#include "frontends/cli/console.h"
#include "frontends/io/failure.h"

namespace wholestep::cli {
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

}  // namespace wholestep::cli
