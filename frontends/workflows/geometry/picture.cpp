#include "frontends/workflows/geometry/picture.h"

#include <fmt/core.h>

#include <cmath>

namespace wholestep::workflows {
namespace {

using plasma::fci::Place;
using plasma::fci::Places;
using plasma::fci::Portrait;

io::Series series_of(const Places& places, const std::string& label = {}) {
  io::Series series{label};
  for (const Place& at : places) {
    series.x.push_back(at.real());
    series.y.push_back(at.imag());
  }
  return series;
}

Places closed(Places places) {
  places.push_back(places.front());
  return places;
}

io::Section section_of(const Portrait& portrait, const Portrait::Plane& plane) {
  const std::vector<Places> curves =
      portrait.scrape_off ? portrait.scrape_off->curves
                          : std::vector<Places>{closed(plane.boundary.empty() ? Places{plane.axis} : plane.boundary)};
  Places nodes;
  for (const Places& curve : curves) nodes.insert(nodes.end(), curve.begin(), curve.end());
  const Shape shape{std::ssize(curves), std::ssize(curves.front())};
  const io::Series lines = series_of(nodes);
  io::Section section{
      .title = portrait.periods == 0 ? "" : fmt::format("toroidal angle {:.3g}°", plane.phi * 180 / std::numbers::pi),
      .x = Array(shape, lines.x),
      .y = Array(shape, lines.y),
      .landmarks = {series_of({plane.axis}, "axis")}};
  for (const Places& line : plane.punctures) section.points.push_back(series_of(line));
  if (section.points.empty()) section.points.push_back(series_of({plane.axis}));
  if (!portrait.wall.empty()) section.outlines = {series_of(closed(portrait.wall))};
  for (const Place& at : portrait.x_points) section.landmarks.push_back(series_of({at}, "X-point"));
  return section;
}

/// Lengths fall to nothing where a line grazes the wall, and the colours stop at a metre.
io::SectionField lengths_of(const Portrait::ScrapeOff& layer) {
  std::vector<double> decades;
  for (const double length : layer.lengths) decades.push_back(std::log10(std::max(length, 1.0)));
  return {"log10 of the connection length in m",
          {Array({std::ssize(layer.curves) - 1, std::ssize(layer.curves.front()) - 1}, decades)}};
}

}  // namespace

io::SectionPlot picture_of(const Portrait& portrait, const std::string& title) {
  io::SectionPlot plot{.title = title, .x_label = "R (m)", .y_label = "Z (m)"};
  for (const Portrait::Plane& plane : portrait.planes) plot.sections.push_back(section_of(portrait, plane));
  if (portrait.scrape_off) plot.fields = {lengths_of(*portrait.scrape_off)};
  return plot;
}

}  // namespace wholestep::workflows
