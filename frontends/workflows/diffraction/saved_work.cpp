#include "frontends/workflows/diffraction/saved_work.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include "frontends/io/file.h"
#include "frontends/io/npz.h"
#include "frontends/workflows/common/storage.h"

namespace wholestep::workflows::diffraction {
namespace {

using nlohmann::json;

constexpr int work_format_version = 1;
constexpr const char* metadata_name = "__metadata__";
constexpr const char* checksum_name = "checksum";
constexpr const char* fingerprint_name = "fingerprint";
constexpr const char* data_prefix = "the checksum of data file ";

std::string file_checksum(const std::filesystem::path& file) { return Checksum().add(io::read_file(file)).text(); }

std::string content_checksum(const io::Npz& content) {
  return Checksum().add(content.texts.at(metadata_name)).add(content.arrays).text();
}

SavedWork unseal(io::Npz content, const std::string& file) {
  if (!content.texts.contains(metadata_name) || !content.texts.contains(checksum_name)) {
    throw InputError(file + " was not saved by wholestep: it lacks the metadata or the checksum");
  }
  const json metadata = parse_saved_json(content.texts.at(metadata_name), file);
  if (const json& version = metadata.at("format_version"); version != work_format_version) {
    throw InputError(fmt::format("{} has format version {}, and this wholestep reads {}", file, version.dump(),
                                 work_format_version));
  }
  if (content_checksum(content) != content.texts.at(checksum_name)) {
    throw InputError(file + " is damaged: its content does not match its checksum");
  }
  return {metadata.at("basis").get<Settings>(), std::move(content.arrays)};
}

Difference compare(const Json& their_record, const Json& our_record) {
  const Json theirs = their_record.value(fingerprint_name, Json());
  const Json& ours = our_record.at(fingerprint_name);
  if (theirs.contains("data") && theirs.at("data") != ours.at("data")) return Difference::crystal;
  return theirs == ours ? Difference::none : Difference::attempt;
}

using RaggedRows = std::vector<std::vector<double>>;

Array padded(const RaggedRows& rows) {
  std::size_t width = 0;
  for (const std::vector<double>& row : rows) width = std::max(width, row.size());
  std::vector<double> elements(rows.size() * width, std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < rows.size(); ++i) std::ranges::copy(rows[i], elements.begin() + i * width);
  return {{std::ssize(rows), static_cast<std::int64_t>(width)}, elements};
}

/// An extent of -1 stands for any.
const Array& saved_array(const bloch::NamedArrays& arrays, const std::string& name, DType dtype, const Shape& shape) {
  const auto suits = [](std::int64_t extent, std::int64_t wanted) { return wanted == -1 || extent == wanted; };
  const auto found = arrays.find(name);
  if (found != arrays.end() && found->second.dtype() == dtype &&
      std::ranges::equal(found->second.shape(), shape, suits))
    return found->second;
  throw InputError(fmt::format("the saved work is damaged: '{}' is missing, or has the wrong type or shape", name));
}

RaggedRows unpadded(const Array& array) {
  const std::size_t width = array.shape().at(1);
  RaggedRows rows;
  for (std::int64_t i = 0; i < array.shape()[0]; ++i) {
    const std::span<const double> stored = array.values<double>().subspan(i * width, width);
    std::vector<double>& row = rows.emplace_back(stored.begin(), stored.end());
    while (!row.empty() && std::isnan(row.back())) row.pop_back();
  }
  return rows;
}

}  // namespace

Settings basis_of(const Job& job) {
  const io::ExperimentFolder& inputs = job.inputs();
  Settings basis = inputs.description.values;
  for (const char* key : {"name", "preprocess.thickness.plot", "inputs.structure", "inputs.exp_data"}) basis.erase(key);
  basis["inputs.structure_block"] = inputs.model.block.name;
  basis["precision"] = to_string(job.precision());
  basis["the checksum of the structure"] = file_checksum(inputs.model.path);
  for (std::size_t i = 0; i < inputs.data.size(); ++i) {
    basis[fmt::format("{}{}", data_prefix, i + 1)] = file_checksum(inputs.data[i].path);
  }
  basis["the number of data files"] = std::to_string(inputs.data.size());
  return basis;
}

Json fingerprint_entry(const Settings& basis) {
  Checksum data;
  Checksum whole;
  for (const auto& [key, value] : basis) {
    if (key.starts_with(data_prefix)) data.add(value);
    whole.add(key).add(value);
  }
  return {{fingerprint_name, {{"data", data.text()}, {"whole", whole.text()}}}};
}

Difference difference(const Settings& theirs, const Settings& ours) {
  return compare(fingerprint_entry(theirs), fingerprint_entry(ours));
}

Difference difference_in(const std::filesystem::path& json_file, const Settings& ours) {
  return compare(read_record(json_file), fingerprint_entry(ours));
}

Json read_record(const std::filesystem::path& file) try {
  const Json record = exists(file) ? Json(parse_saved_json(io::read_file(file), file)) : Json();
  return record.is_object() ? record : Json::object();
} catch (const json::exception&) {
  return Json::object();
}

void save_work(const std::filesystem::path& file, SavedWork work) {
  const json metadata{{"format_version", work_format_version}, {"basis", work.basis}};
  io::Npz content{.arrays = std::move(work.arrays)};
  content.texts[metadata_name] = metadata.dump(-1, ' ', false, json::error_handler_t::replace);
  content.texts[checksum_name] = content_checksum(content);
  io::write_npz(file, content);
}

SavedWork load_work(const std::filesystem::path& file) {
  try {
    return unseal(open_saved_arrays(file).whole(), file.string());
  } catch (const json::exception& error) {
    throw InputError(fmt::format("{} is damaged: its metadata cannot be read ({})", file.string(), error.what()));
  }
}

bloch::NamedArrays to_arrays(const bloch::Preprocessing& preprocessing) {
  std::vector<std::int64_t> rotations;
  std::vector<double> orientations;
  RaggedRows thicknesses;
  for (const bloch::Alignment& alignment : preprocessing.alignments) {
    rotations.push_back(alignment.rotation);
    for (const bloch::Vector3& row : alignment.orientation)
      orientations.insert(orientations.end(), row.begin(), row.end());
    thicknesses.push_back(alignment.thicknesses);
  }
  return {{"rotations", Array({std::ssize(rotations)}, rotations)},
          {"orientations", Array({std::ssize(rotations), 3, 3}, orientations)},
          {"thicknesses", padded(thicknesses)},
          {"thickness_grid", Array({std::ssize(preprocessing.thickness_grid)}, preprocessing.thickness_grid)},
          {"thickness_residuals", padded(preprocessing.thickness_residuals)}};
}

bloch::Preprocessing to_preprocessing(const bloch::NamedArrays& arrays) {
  using enum DType;
  const std::span rotations = saved_array(arrays, "rotations", int64, {-1}).values<std::int64_t>();
  const std::span grid = saved_array(arrays, "thickness_grid", float64, {-1}).values<double>();
  const Array& residuals = saved_array(arrays, "thickness_residuals", float64, {-1, -1});
  if (residuals.shape()[0] > std::ssize(rotations))
    throw InputError("the saved work is damaged: 'thickness_residuals' has more rows than there are rotations");
  bloch::Preprocessing result{.thickness_grid = {grid.begin(), grid.end()}, .thickness_residuals = unpadded(residuals)};
  const RaggedRows thicknesses = unpadded(saved_array(arrays, "thicknesses", float64, {std::ssize(rotations), -1}));
  auto element = saved_array(arrays, "orientations", float64, {std::ssize(rotations), 3, 3}).values<double>().begin();
  for (const std::int64_t rotation : rotations) {
    bloch::Alignment alignment{.rotation = static_cast<int>(rotation),
                               .thicknesses = thicknesses.at(result.alignments.size())};
    for (bloch::Vector3& row : alignment.orientation) std::ranges::generate(row, [&] { return *element++; });
    result.alignments.push_back(std::move(alignment));
  }
  return result;
}

}  // namespace wholestep::workflows::diffraction
