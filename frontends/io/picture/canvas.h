#pragma once

#include <limits>
#include <memory>
#include <span>
#include <string>

#include "frontends/io/picture/colour.h"

namespace wholestep::io::picture {

/// In pixels from the top left corner.
struct Point {
  double x = 0;
  double y = 0;
};

/// A rectangle of whole pixels.
struct Box {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  [[nodiscard]] int right() const { return left + width; }
  [[nodiscard]] int bottom() const { return top + height; }
  /// The point at fractions of the width and height, measured from the bottom left as on a graph.
  [[nodiscard]] Point at(double across, double up) const { return {left + across * width, bottom() - up * height}; }
};

enum class Align { start, centre, end };

struct TextStyle {
  double size = 14;
  Align align = Align::centre;
  /// Reads from the bottom up.
  bool rotated = false;
  /// A longer text is set smaller.
  double max_width = std::numeric_limits<double>::infinity();
};

/// An opaque picture that starts out white. This is the only part of the project that knows cairo.
class Canvas {
 public:
  Canvas(int width, int height);
  Canvas(Canvas&&) noexcept;
  Canvas& operator=(Canvas&&) noexcept;
  ~Canvas();

  [[nodiscard]] int width() const;
  [[nodiscard]] int height() const;

  /// The pixels of one row, to read or to set. Their highest byte has no meaning.
  [[nodiscard]] std::span<Colour> row(int y);

  void fill(Box box, Colour colour);
  /// A polygon with hard edges, so that neighbours meet without a seam.
  void fill(std::span<const Point> outline, Colour colour);
  void line(std::span<const Point> points, Colour colour, double thickness);
  void dot(Point centre, Colour colour, double radius);
  /// The anchor lies at half the height of a digit.
  void text(Point anchor, const std::string& text, const TextStyle& style = {});

  [[nodiscard]] std::string encode_png();

 private:
  struct Cairo;
  std::unique_ptr<Cairo> cairo_;
};

}  // namespace wholestep::io::picture
