#include "frontends/io/npz.h"

#include "tests/frontends/io/support.h"

namespace wholestep::io {
namespace {

using namespace testing;

// numpy.savez_compressed(file, a=numpy.array([[1, 2, 3], [4, 5, 6]], dtype="<i2").T, note=numpy.array("ν"))
constexpr std::string_view saved_by_numpy =
    "504b030414000000080000002100314a6852510000008c00000005001400612e6e7079010010008c0000000000000051000000000000009b"
    "ec17ea1b10c9c850c650ad9e925a9c5ca46ea5a06e9369a4aea3a09e965f54529498179f5f94920a120f292a4d050a17672416a402b91ac6"
    "3a0a469a3a0ab50ae4032e46062606660616065606360600504b030414000000080000002100237624864600000084000000080014006e6f"
    "74652e6e707901001000840000000000000046000000000000009bec17ea1b10c9c850c650ad9e925a9c5ca46ea5a06e136aa8aea3a09e96"
    "5f54529498179f5f94920a12774bcc294e058a17672416a402f91a9a3a0ab50a1401aebdcc0c0c00504b0102140314000000080000002100"
    "314a6852510000008c000000050000000000000000000000800100000000612e6e7079504b01021403140000000800000021002376248646"
    "000000840000000800000000000000000000008001880000006e6f74652e6e7079504b0506000000000200020069000000080100000000";

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(std::string(digits.substr(i, 2)), nullptr, 16));
  }
  return bytes;
}

Npz sample() {
  return {.arrays = {{"state:n", Array({50, 40}, std::vector(2000, 0.25))}, {"step", Array::scalar(std::int64_t{7})}},
          .texts = {{"__metadata__", R"({"case": "ν"})"}}};
}

TEST_CASE("npz: a file that NumPy compressed is read") {
  const ScratchFolder folder;
  write_text(folder / "a.npz", from_hex(saved_by_numpy));
  const Array transposed({3, 2}, std::vector<std::int32_t>{1, 4, 2, 5, 3, 6});
  CHECK(read_npz(folder / "a.npz") == Npz{.arrays = {{"a", transposed}}, .texts = {{"note", "ν"}}});
  CHECK(npz_names(folder / "a.npz") == std::vector<std::string>{"a", "note"});
}

TEST_CASE("npz: arrays and texts survive a round trip, stored or deflated") {
  const ScratchFolder folder;
  write_npz(folder / "stored.npz", sample());
  write_npz(folder / "deflated.npz", sample(), Compression::deflate);
  write_npz(folder / "empty.npz", {});
  CHECK(read_npz(folder / "stored.npz") == sample());
  CHECK(read_npz(folder / "deflated.npz") == sample());
  CHECK(read_npz(folder / "empty.npz") == Npz{});
  CHECK(file_size(folder / "stored.npz") > 16'000);
  CHECK(file_size(folder / "deflated.npz") < 1000);
}

TEST_CASE("npz: a stack is written a layer at a time, and one that fails leaves the earlier file") {
  const ScratchFolder folder;
  const auto layer = [](std::int64_t index) {
    if (index == 3) throw InputError("no such layer");
    return Array({2}, std::vector<double>{1.0 * index, 0.5});
  };
  write_npz(folder / "a.npz", {}, Compression::deflate, {{"a", {.shape = {3, 2}, .layer = layer}}});
  CHECK_THROWS_WITH_AS(
      write_npz(folder / "a.npz", {}, Compression::deflate, {{"a", {.shape = {4, 2}, .layer = layer}}}),
      "no such layer", InputError);
  CHECK(read_npz(folder / "a.npz") == Npz{.arrays = {{"a", Array({3, 2}, std::vector{0.0, 0.5, 1.0, 0.5, 2.0, 0.5})}}});
}

TEST_CASE("npz: the bytes depend on the content alone") {
  const ScratchFolder folder;
  write_npz(folder / "a.npz", sample());
  write_npz(folder / "b.npz", sample());
  const std::string bytes = read_text(folder / "a.npz");
  CHECK(bytes == read_text(folder / "b.npz"));
  CHECK(bytes.substr(10, 4) == from_hex("00002100"));  // The time and date of the first member.
}

TEST_CASE("npz: a flipped bit and a missing end are both refused") {
  const ScratchFolder folder;
  write_npz(folder / "a.npz", sample());
  std::string bytes = read_text(folder / "a.npz");
  bytes[bytes.size() / 2] ^= 1;
  write_text(folder / "flipped.npz", bytes);
  write_text(folder / "half.npz", bytes.substr(0, bytes.size() / 2));
  CHECK_FAILS(read_npz(folder / "flipped.npz"), InputError, "flipped.npz: it is damaged (CRC error)");
  CHECK_FAILS(read_npz(folder / "half.npz"), InputError, "half.npz: it is cut short or damaged");
  CHECK(std::get<LazyArray>(open_npz_entry(folder / "flipped.npz", "step")).whole().item() == 7);
}

TEST_CASE("npz: a missing file, another format and a missing entry are named") {
  const ScratchFolder folder;
  write_npz(folder / "a.npz", sample());
  write_text(folder / "text.npz", "text");
  CHECK_FAILS(read_npz(folder / "absent.npz"), InputError, "absent.npz: No such file or directory");
  CHECK_FAILS(read_npz(folder / "text.npz"), InputError, "it is not a .npz file");
  CHECK_FAILS(open_npz_entry(folder / "a.npz", "n"), InputError, "no array 'n'; it holds __metadata__, state:n, step");
}

TEST_CASE("npz: of very many entries, any one can be read but not all") {
  const ScratchFolder folder;
  Npz content;
  for (int i = 0; i <= 1000; ++i) content.arrays[std::to_string(i)] = Array::scalar(i);
  write_npz(folder / "a.npz", content);
  CHECK_FAILS(open_npz(folder / "a.npz"), InputError, "it has 1001 entries, and the limit is 1000");
  CHECK(std::get<LazyArray>(open_npz_entry(folder / "a.npz", "1000")).whole().item() == 1000);
}

TEST_CASE("npz: a failed write leaves the earlier file") {
  const ScratchFolder folder;
  const Npz earlier{.texts = {{"a", "earlier"}}};
  write_npz(folder / "a.npz", earlier);
  CHECK_FAILS(with_disk_full_at(1000, [&] { write_npz(folder / "a.npz", sample()); }), Error, "a.npz: File too large");
  CHECK_FAILS(write_npz(folder / "a.npz", {.arrays = {{"a", Array()}}, .texts = earlier.texts}), Error,
              "'a' names both an array and a text");
  CHECK(read_npz(folder / "a.npz") == earlier);
  CHECK(listing(folder) == "a.npz");
}

}  // namespace
}  // namespace wholestep::io
