#include "frontends/io/movie.h"

#include <algorithm>
#include <cmath>

#include "tests/frontends/io/image.h"
#include "tests/frontends/io/support.h"

namespace wholestep::io {
namespace {

using namespace testing;
using namespace std::string_literals;

/// A bright stripe on a dark ground.
FieldPanel stripe_at(int position) {
  Array values(DType::float64, {3, 1});
  values.values<double>()[position] = 1;
  return {"n", values, {"x"}, {"y"}};
}

int largest_channel_difference(const Image& a, const Image& b) {
  int largest = 0;
  for (std::size_t i = 0; i < a.pixels.size(); ++i) {
    for (const int shift : {0, 8, 16}) {
      const auto channel = [&](const Image& image) { return static_cast<int>(image.pixels[i] >> shift & 0xff); };
      largest = std::max(largest, std::abs(channel(a) - channel(b)));
    }
  }
  return largest;
}

TEST_CASE("movie: frames play in order, at the given rate, for ever") {
  const ScratchFolder folder;
  MovieWriter movie(folder / "a.gif", 20);
  for (int position = 0; position < 3; ++position) movie.add_frame("title", {stripe_at(position)});
  CHECK_FALSE(exists(folder / "a.gif"));
  movie.finish();
  const auto [frames, delays] = decode_gif(folder / "a.gif");
  REQUIRE(delays == std::vector{5, 5, 5});
  CHECK(frames[1].patch(viridis_highest).x - frames[0].patch(viridis_highest).x > 100);
  CHECK(frames[2].patch(viridis_highest).x - frames[1].patch(viridis_highest).x > 100);
  const std::string bytes = read_text(folder / "a.gif");
  CHECK(bytes.starts_with("GIF89a"));
  CHECK(bytes.find("\x21\xff\x0bNETSCAPE2.0\3\1\0\0\0"s) != std::string::npos);
  CHECK(listing(folder) == "a.gif");
}

TEST_CASE("movie: a frame is the still picture, to within a step of the palette") {
  const ScratchFolder folder;
  const std::vector<FieldPanel> panels{stripe_at(0), {"w", Array({2, 2}, std::vector{-1.0, 0.3, 2.0, std::nan("")})}};
  write_field_plot(folder / "a.png", "title", panels);
  MovieWriter movie(folder / "a.gif");
  movie.add_frame("title", panels);
  movie.finish();
  const Image still = decode_png(folder / "a.png");
  const Image frame = decode_gif(folder / "a.gif").frames.at(0);
  REQUIRE(frame.pixels.size() == still.pixels.size());
  CHECK(largest_channel_difference(frame, still) <= 8);
}

TEST_CASE("movie: a full disk leaves the earlier file") {
  const ScratchFolder folder;
  write_text(folder / "a.gif", "earlier");
  MovieWriter movie(folder / "a.gif");
  movie.add_frame("title", {stripe_at(0)});
  CHECK_FAILS(with_disk_full_at(1000, [&] { movie.add_frame("title", {stripe_at(1)}); }), Error,
              "a.gif: File too large");
  CHECK_FAILS(movie.finish(), Error, "cannot write");
  CHECK(read_text(folder / "a.gif") == "earlier");
  CHECK(listing(folder) == "a.gif");
}

TEST_CASE("movie: misuse is refused") {
  const ScratchFolder folder;
  CHECK_FAILS(MovieWriter(folder / "a.gif", 0), InputError, "cannot have 0 frames per second");
  MovieWriter movie(folder / "a.gif");
  CHECK_FAILS(movie.finish(), InputError, "it has no frames");
  movie.add_frame("title", {stripe_at(0)});
  CHECK_FAILS(movie.add_frame("title", {stripe_at(0), stripe_at(1)}), InputError, "differ in number or extent");
  movie.finish();
  CHECK_FAILS(movie.add_frame("title", {stripe_at(0)}), Error, "already finished");
}

}  // namespace
}  // namespace wholestep::io
