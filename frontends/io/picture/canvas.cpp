#include "frontends/io/picture/canvas.h"

#include <cairo.h>
#include <fontconfig/fontconfig.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numbers>

#include <fmt/core.h>
#include <wholestep/bundle.h>
#include <wholestep/error.h>

#include "frontends/io/failure.h"
#include "frontends/io/unicode.h"

namespace wholestep::io::picture {
namespace {

void check(cairo_status_t status) {
  if (status == CAIRO_STATUS_SUCCESS) return;
  rule_out_lack_of_memory();
  throw Error(fmt::format("cannot draw a picture: {}", cairo_status_to_string(status)));
}

/// The wheel has a fontconfig of its own, which knows nothing of the machine's fonts, if there are any.
void use_bundled_font() {
  const std::optional<std::string> file = wholestep::detail::bundled_file("DejaVuSans.ttf");
  if (!file) return;
  FcConfig* const fonts = FcConfigCreate();
  FcConfigSetRescanInterval(fonts, 0);
  FcConfigAppFontAddFile(fonts, reinterpret_cast<const FcChar8*>(file->c_str()));
  FcConfigSetCurrent(fonts);
  FcConfigDestroy(fonts);
}

void choose_font(cairo_t* context) {
  static std::once_flag once;
  std::call_once(once, use_bundled_font);
  cairo_select_font_face(context, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  // Whatever the desktop prefers: coloured fringes suit one screen only, and the palette of a movie has none.
  cairo_font_options_t* options = cairo_font_options_create();
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
  cairo_set_font_options(context, options);
  cairo_font_options_destroy(options);
}

void choose_colour(cairo_t* context, Colour colour) {
  cairo_set_source_rgb(context, red(colour) / 255.0, green(colour) / 255.0, blue(colour) / 255.0);
}

/// Titles come from file names, which need not be UTF-8. Cairo would give up the whole picture over one.
std::string printable(std::string text) {
  if (!utf8_to_ucs4(text)) std::ranges::replace_if(text, [](unsigned char byte) { return byte >= 0x80; }, '?');
  return text;
}

cairo_text_extents_t measure(cairo_t* context, const std::string& text) {
  cairo_text_extents_t extents{};
  cairo_text_extents(context, text.c_str(), &extents);
  return extents;
}

cairo_status_t append_to_string(void* string, const unsigned char* bytes, unsigned int count) noexcept {
  try {
    static_cast<std::string*>(string)->append(reinterpret_cast<const char*>(bytes), count);
    return CAIRO_STATUS_SUCCESS;
  } catch (const std::bad_alloc&) {
    return CAIRO_STATUS_NO_MEMORY;
  }
}

}  // namespace

struct Canvas::Cairo {
  Cairo(int width, int height)
      : surface(cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height)), context(cairo_create(surface)) {}
  ~Cairo() {
    cairo_destroy(context);
    cairo_surface_destroy(surface);
  }
  Cairo(const Cairo&) = delete;
  Cairo& operator=(const Cairo&) = delete;

  /// Cairo has to be told when pixels may have been set through `row`.
  cairo_t* start_drawing(Colour colour) {
    cairo_surface_flush(surface);
    cairo_surface_mark_dirty(surface);
    choose_colour(context, colour);
    return context;
  }

  cairo_surface_t* surface;
  cairo_t* context;
};

Canvas::Canvas(int width, int height) : cairo_(std::make_unique<Cairo>(width, height)) {
  check(cairo_status(cairo_->context));
  choose_font(cairo_->context);
  cairo_set_line_join(cairo_->context, CAIRO_LINE_JOIN_ROUND);
  cairo_set_line_cap(cairo_->context, CAIRO_LINE_CAP_ROUND);
  fill({0, 0, width, height}, white);
}

Canvas::Canvas(Canvas&&) noexcept = default;
Canvas& Canvas::operator=(Canvas&&) noexcept = default;
Canvas::~Canvas() = default;

int Canvas::width() const { return cairo_image_surface_get_width(cairo_->surface); }

int Canvas::height() const { return cairo_image_surface_get_height(cairo_->surface); }

std::span<Colour> Canvas::row(int y) {
  check(cairo_status(cairo_->context));
  cairo_surface_flush(cairo_->surface);
  const std::ptrdiff_t stride = cairo_image_surface_get_stride(cairo_->surface);
  unsigned char* start = cairo_image_surface_get_data(cairo_->surface) + y * stride;
  return {reinterpret_cast<Colour*>(start), static_cast<std::size_t>(width())};
}

void Canvas::fill(Box box, Colour colour) {
  cairo_t* context = cairo_->start_drawing(colour);
  cairo_rectangle(context, box.left, box.top, box.width, box.height);
  cairo_fill(context);
}

void Canvas::fill(std::span<const Point> outline, Colour colour) {
  cairo_t* context = cairo_->start_drawing(colour);
  for (const Point& point : outline) cairo_line_to(context, point.x, point.y);
  cairo_set_antialias(context, CAIRO_ANTIALIAS_NONE);
  cairo_fill(context);
  cairo_set_antialias(context, CAIRO_ANTIALIAS_DEFAULT);
}

void Canvas::line(std::span<const Point> points, Colour colour, double thickness) {
  cairo_t* context = cairo_->start_drawing(colour);
  for (const Point& point : points) cairo_line_to(context, point.x, point.y);
  cairo_set_line_width(context, thickness);
  cairo_stroke(context);
}

void Canvas::dot(Point centre, Colour colour, double radius) {
  cairo_t* context = cairo_->start_drawing(colour);
  cairo_arc(context, centre.x, centre.y, radius, 0, 2 * std::numbers::pi);
  cairo_fill(context);
}

void Canvas::text(Point anchor, const std::string& text, const TextStyle& style) {
  const std::string shown = printable(text);
  cairo_t* context = cairo_->start_drawing(ink);
  cairo_save(context);
  cairo_set_font_size(context, style.size);
  const double natural_width = measure(context, shown).x_advance;
  if (natural_width > style.max_width) cairo_set_font_size(context, style.size * style.max_width / natural_width);
  const double width = measure(context, shown).x_advance;
  const double before_anchor = style.align == Align::start ? 0 : style.align == Align::centre ? width / 2 : width;
  const double digit_height = measure(context, "0").height;
  cairo_translate(context, std::round(anchor.x), std::round(anchor.y));
  if (style.rotated) cairo_rotate(context, -std::numbers::pi / 2);
  cairo_move_to(context, -std::round(before_anchor), std::round(digit_height / 2));
  cairo_show_text(context, shown.c_str());
  cairo_new_path(context);
  cairo_restore(context);
}

std::string Canvas::encode_png() {
  check(cairo_status(cairo_->context));
  std::string bytes;
  check(cairo_surface_write_to_png_stream(cairo_->surface, append_to_string, &bytes));
  return bytes;
}

}  // namespace wholestep::io::picture
