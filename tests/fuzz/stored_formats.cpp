// The files that programs write. A checksum would stop every mutation, so each is made right again. No code is loaded.

#include <fmt/core.h>
#include <zlib.h>

#include <cstring>

#include "frontends/exported/format.h"
#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/diffraction/saved_work.h"
#include "frontends/workflows/output/restart.h"
#include "runtime/kernel_cache.h"
#include "tests/fuzz/target.h"

namespace wholestep::fuzz {
namespace {

io::LazyNpyValue open_bytes(const std::string& bytes) {
  const auto read = [bytes](std::int64_t offset, std::int64_t count) {
    require(offset >= 0 && count >= 0 && offset + count <= std::ssize(bytes));
    return bytes.substr(offset, count);
  };
  return io::open_npy({std::ssize(bytes), read}, "input");
}

/// An array is the same after a trip through the writer.
void parse_npy(std::string_view bytes) {
  const io::LazyNpyValue value = open_bytes(std::string(bytes));
  const auto* array = std::get_if<io::LazyArray>(&value);
  if (array == nullptr) return;
  const std::string written = io::encode_npy(array->whole());
  require(io::encode_npy(std::get<io::LazyArray>(open_bytes(written)).whole()) == written);
  array->for_each_slab([](std::int64_t, const Array& slab) { require(io::row_count(slab) > 0); });
}

Seeds npy_seeds() {
  std::string columns = io::encode_npy(Array(DType::int32, {2, 3, 1}));
  columns.replace(columns.find("False"), 5, "True ").replace(columns.find("<i4"), 3, ">u4");
  return {io::encode_npy(Array(DType::complex64, {2})), io::encode_npy(Array::scalar(1.5)), io::encode_npy("aν"),
          columns};
}

/// Gives each stored entry of a zip file the CRC of its bytes, in the table of contents and in its own header.
std::string with_right_crcs(std::string zip) {
  const auto number = [&](std::size_t at, std::size_t width) {
    std::size_t value = 0;
    if (at + width <= zip.size()) std::memcpy(&value, &zip[at], width);
    return value;
  };
  for (std::size_t entry = 0; (entry = zip.find("PK\1\2", entry)) != std::string::npos && entry + 46 <= zip.size();
       ++entry) {
    const std::size_t size = number(entry + 20, 4);
    const std::size_t header = number(entry + 42, 4);
    const std::size_t start = header + 30 + number(header + 26, 2) + number(header + 28, 2);
    if (number(entry + 10, 2) != 0 || start + size > zip.size()) continue;
    const std::uint32_t crc = crc32(0, reinterpret_cast<const Bytef*>(&zip[start]), size);
    for (const std::size_t at : {entry + 16, header + 14}) std::memcpy(&zip[at], &crc, sizeof crc);
  }
  return zip;
}

void parse_npz(std::string_view bytes) { std::ignore = io::read_npz(file_with(with_right_crcs(std::string(bytes)))); }

Seeds npz_seeds() {
  const io::Npz content{.arrays = {{"a", Array(DType::float32, {2, 2})}}, .texts = {{"b", "ν"}}};
  io::write_npz(scratch_file("stored"), content);
  io::write_npz(scratch_file("deflated"), content, io::Compression::deflate);
  return contents_of({scratch_file("stored"), scratch_file("deflated")});
}

/// The input is the metadata, of our own file and of DRBX's, which has no checksum.
void parse_restart(std::string_view metadata) {
  io::Npz content{.arrays = {{"state:n", Array::scalar(1.0)}}, .texts = {{"__metadata__", std::string(metadata)}}};
  if (metadata.find("format_version") != std::string_view::npos) {
    content.texts["checksum"] = workflows::Checksum().add(metadata).add(content.arrays).text();
  }
  io::write_npz(scratch_file("input"), content);
  const workflows::Restart restart = workflows::read_any_restart(scratch_file("input"));
  require(restart.step >= 0 && restart.step <= workflows::max_steps);
  std::ignore = restart.provenance.timeline.time_at(restart.step);
}

Seeds restart_seeds() {
  workflows::write_restart(scratch_file("seed"), {.provenance = {{{"a", "1"}}, {"b"}}, .state = {{"n", Array()}}},
                           io::Compression::none);
  return {io::read_npz_text(scratch_file("seed"), "__metadata__").value(),
          R"({"state_variables": ["n"], "completed_steps": 2, "current_time": 0.5})"};
}

/// A refinement's saved work, as an .npz file whose checksums are all made right.
void parse_work(std::string_view bytes) {
  namespace diffraction = workflows::diffraction;
  io::Npz content = io::read_npz(file_with(with_right_crcs(std::string(bytes))));
  for (const char* text : {"checksum", "__metadata__"}) content.arrays.erase(text);
  content.texts["checksum"] = workflows::Checksum().add(content.texts["__metadata__"]).add(content.arrays).text();
  io::write_npz(scratch_file("input"), content);
  std::ignore = diffraction::to_preprocessing(diffraction::load_work(scratch_file("input")).arrays);
}

Seeds work_seeds() {
  const bloch::Preprocessing found{.alignments = {{.thicknesses = {1}}, {.rotation = 1, .thicknesses = {2, 3}}},
                                   .thickness_grid = {1, 2},
                                   .thickness_residuals = {{0.1, 0.2}, {0.3, 0.4}}};
  workflows::diffraction::save_work(scratch_file("seed"), {{{"a", "1"}}, workflows::diffraction::to_arrays(found)});
  return contents_of({scratch_file("seed")});
}

/// The kept exports, with a stand-in for their code.
std::vector<exported::Contents> sample_exports() {
  std::vector<exported::Contents> samples;
  for (const std::filesystem::path& file : samples_in("tests/frontends/exported", ".wsx")) {
    samples.emplace_back(exported::read_file(file)).image.objects = {"code"};
  }
  return samples;
}

/// The input is first the content of an entry, and then a whole one, which is a miss unless `store` would write it.
void parse_cache_entry(std::string_view bytes) {
  const runtime::KernelCache cache;
  const std::string key = runtime::digest("key");
  cache.store(key, bytes);
  require(cache.load(key) == bytes);
  const std::filesystem::path entry = file_with(bytes, cache.files().at(0).string());
  if (const std::optional<std::string> content = cache.load(key)) {
    cache.store(key, *content);
    require(contents_of({entry}).front() == bytes);
  }
  const std::string written = runtime::serialise(runtime::deserialise(bytes));
  require(runtime::serialise(runtime::deserialise(written)) == written);
}

Seeds cache_seeds() {
  Seeds seeds;
  for (const exported::Contents& sample : sample_exports()) seeds.push_back(runtime::serialise(sample.image));
  return seeds;
}

/// The input lacks the second line, which is the checksum of the rest.
void parse_export(std::string_view bytes) {
  const std::string_view first_line = bytes.substr(0, bytes.find('\n') + 1);
  const std::string_view body = bytes.substr(first_line.size());
  const std::string written = exported::encode(
      exported::read_file(file_with(fmt::format("{}{}\n{}", first_line, runtime::digest(body), body))));
  require(exported::encode(exported::decode(written)) == written);
}

Seeds export_seeds() {
  Seeds seeds;
  for (const exported::Contents& sample : sample_exports())
    seeds.push_back("wholestep export 1\n" + exported::encode(sample));
  return seeds;
}

}  // namespace

std::vector<Target> stored_format_targets() {
  return {{"npy", parse_npy, npy_seeds},
          {"npz", parse_npz, npz_seeds},
          {"restart", parse_restart, restart_seeds},
          {"work", parse_work, work_seeds},
          {"cache", parse_cache_entry, cache_seeds},
          {"export", parse_export, export_seeds}};
}

}  // namespace wholestep::fuzz
