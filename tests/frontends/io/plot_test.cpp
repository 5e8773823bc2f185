#include "frontends/io/plot.h"

#include <cmath>
#include <limits>

#include "tests/frontends/io/image.h"
#include "tests/frontends/io/support.h"

namespace wholestep::io {
namespace {

using namespace testing;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
/// More pixels than a colour has in a colour bar, and fewer than a cell of a small field covers.
constexpr int cell_area = 10'000;

FieldPanel panel(const Shape& shape, const std::vector<double>& values) {
  return {"n", Array(shape, values), {"x"}, {"y"}};
}

Image fields(const std::vector<FieldPanel>& panels, const std::string& title = "title") {
  const ScratchFolder folder;
  write_field_plot(folder / "a.png", title, panels);
  return decode_png(folder / "a.png");
}

Image traces(const std::vector<double>& times, const std::vector<Trace>& curves) {
  const ScratchFolder folder;
  write_trace_plot(folder / "a.png", "title", "time", times, curves);
  return decode_png(folder / "a.png");
}

TEST_CASE("plot: the first index runs to the right and the second upwards") {
  const Image image = fields({panel({2, 2}, {0, 1, 2, not_a_number})});
  const Patch origin = image.patch(viridis_lowest);
  const Patch along_y = image.patch(viridis_middle);
  const Patch along_x = image.patch(viridis_highest);
  CHECK(along_x.x - origin.x > 150);
  CHECK(std::abs(along_x.y - origin.y) < 5);
  CHECK(origin.y - along_y.y > 150);
  CHECK(std::abs(along_y.x - origin.x) < 5);
  CHECK(image.patch(magenta).area > cell_area);
}

TEST_CASE("plot: a signed field is coloured about zero, however lopsided, tiny or huge") {
  for (const double unit : {1.0, 1e-320, 4e307}) {
    const Image image = fields({panel({3, 1}, {-unit, 0, 4 * unit})});
    CHECK(image.patch(neutral).area > cell_area);
    CHECK(image.patch(darkest_red).area > cell_area);
    CHECK(image.patch(darkest_blue).area < cell_area);
  }
}

TEST_CASE("plot: a given colour range overrides that of the values") {
  FieldPanel clipped = panel({2, 1}, {0, 7});
  clipped.colour_range = {-1, 1};
  const Image image = fields({clipped});
  CHECK(image.patch(neutral).area > cell_area);
  CHECK(image.patch(darkest_red).area > cell_area);
}

TEST_CASE("plot: panels stand side by side, constant and wholly non-finite ones too") {
  const Image image = fields({panel({1, 1}, {2.5}), panel({1, 1}, {not_a_number})}, "a title in Latin-1: \xe9");
  CHECK(image.patch(viridis_middle).x < image.width / 2);
  CHECK(image.patch(magenta).x > image.width / 2);
  CHECK(std::abs(image.patch(viridis_middle).y - image.patch(magenta).y) < 1);
}

TEST_CASE("plot: cells finer than pixels are averaged, yet one that is not finite shows") {
  std::vector<double> stripes(840'000);
  for (std::size_t i = 0; i < stripes.size(); ++i) stripes[i] = i % 2 == 0 ? -1 : 1;
  stripes[123'457] = std::numeric_limits<double>::infinity();
  const Image image = fields({panel({1000, 840}, stripes)});
  CHECK(image.patch(neutral).area > 100'000);
  CHECK(image.patch(magenta).area == 1);
}

TEST_CASE("plot: a domain of extreme shape still gives a picture of moderate shape") {
  FieldPanel wide = panel({1, 1}, {1});
  wide.x.extent = {0, 1e9};
  const Image image = fields({wide});
  CHECK(image.width > 2 * image.height());
  CHECK(image.width < 4 * image.height());
  CHECK(image.patch(viridis_middle).area > 100'000);
}

TEST_CASE("plot: a trace gets a logarithmic scale if it is positive and spans many decades") {
  // Values at the far ends of a scale leave the middle one to decide where the curve's weight lies.
  const auto height_of = [](double lowest, double middle, double highest) {
    return traces({0, 1, 2}, {{"e", {lowest, middle, highest}}}).patch(curve_blue).y;
  };
  const double straight = height_of(1, 2, 3);
  CHECK(std::abs(height_of(1, 1e4, 1e8) - straight) < 3);
  CHECK(height_of(0, 1e4, 1e8) > straight + 20);
  CHECK(height_of(1, 3, 3) < straight - 20);
}

TEST_CASE("plot: a scatter plot puts each point in its place, and leaves out those that are not finite") {
  const auto scatter = [](const std::vector<double>& x, const std::vector<double>& y, bool diagonal) {
    const ScratchFolder folder;
    io::write_scatter_plot(folder / "plot.png", {"title", "x", "y", {{"points", x, y}}, diagonal});
    return decode_png(folder / "plot.png").patch(curve_blue);
  };
  const Patch high = scatter({0, 10, 1}, {10, 0, 9}, false);
  const Patch low = scatter({0, 10, 9, 5}, {10, 0, 1, not_a_number}, false);
  CHECK(high.x < low.x - 100);
  CHECK(high.y < low.y - 50);
  CHECK(std::abs(high.area - low.area) < 15);
  // On a shared scale, small values of y stay near the bottom.
  CHECK(scatter({5, 10}, {0, 1}, true).y > scatter({5, 10}, {9, 10}, true).y + 400);
  CHECK(scatter({}, {}, true).area == 0);
  CHECK_FAILS(scatter({1}, {}, false), InputError, "it has 0 values of y for 1 of x");
}

TEST_CASE("plot: a lone point is visible, and values that are not finite leave a gap") {
  CHECK(traces({0}, {{"e", {0.5}}}).patch(curve_blue).area > 15);
  std::vector<double> times(100);
  for (std::size_t i = 0; i < times.size(); ++i) times[i] = static_cast<double>(i);
  std::vector<double> values(100, not_a_number);
  CHECK(traces(times, {{"e", values}}).patch(curve_blue).area == 0);
  values[10] = values[30] = 1;
  const Image image = traces(times, {{"e", values}});
  CHECK(image.patch(curve_blue).area > 30);
  CHECK(image.patch(curve_blue).area < 100);
  CHECK(image.patch(curve_blue).x < image.width / 3);
}

TEST_CASE("plot: a single spike in a long trace is not thinned away") {
  std::vector<double> times(100'000);
  for (std::size_t i = 0; i < times.size(); ++i) times[i] = static_cast<double>(i);
  std::vector<double> values(times.size());
  values.front() = 1;
  const int without = traces(times, {{"e", values}}).patch(curve_blue).area;
  values[54'321] = 1;
  CHECK(traces(times, {{"e", values}}).patch(curve_blue).area > without + 100);
}

TEST_CASE("plot: what cannot be drawn is refused") {
  FieldPanel reversed = panel({1, 1}, {1});
  reversed.y.extent = {2, 1};
  CHECK_FAILS(fields({}), InputError, "there are no fields");
  CHECK_FAILS(fields({panel({2}, {1, 2})}), InputError, "cannot plot 'n': a picture needs two axes");
  CHECK_FAILS(fields({panel({2, 0}, {})}), InputError, "not the shape [2, 0]");
  CHECK_FAILS(fields({{"w", Array(DType::complex64, {1, 1})}}), InputError, "its values are complex");
  CHECK_FAILS(fields({reversed}), InputError, "the range from 2 to 1");
  CHECK_FAILS(traces({}, {{"e"}}), InputError, "there are no values");
  CHECK_FAILS(traces({0, 1}, {{"e", {1}}}), InputError, "cannot plot 'e': it has 1 values for 2 times");
}

TEST_CASE("plot: a full disk leaves the earlier picture") {
  const ScratchFolder folder;
  const auto draw = [&](double value) { write_field_plot(folder / "a.png", "title", {panel({1, 1}, {value})}); };
  draw(not_a_number);
  CHECK_FAILS(with_disk_full_at(1000, [&] { draw(1); }), Error, "a.png: File too large");
  CHECK(decode_png(folder / "a.png").patch(magenta).area > cell_area);
  CHECK(listing(folder) == "a.png");
}

}  // namespace
}  // namespace wholestep::io
