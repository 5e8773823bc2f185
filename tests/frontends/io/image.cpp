#include "tests/frontends/io/image.h"

#include <cairo.h>
#include <gif_lib.h>

#include <span>

#include <doctest/doctest.h>

namespace wholestep::testing {
namespace {

Image decode_frame(const SavedImage& frame, const ColorMapObject& palette) {
  Image image{.width = frame.ImageDesc.Width};
  for (const GifByteType index : std::span(frame.RasterBits, std::ptrdiff_t{image.width} * frame.ImageDesc.Height)) {
    const GifColorType& colour = palette.Colors[index];
    image.pixels.push_back(colour.Red << 16 | colour.Green << 8 | colour.Blue);
  }
  return image;
}

}  // namespace

Patch Image::patch(std::uint32_t colour) const {
  Patch sum;
  for (int y = 0; y < height(); ++y) {
    for (int x = 0; x < width; ++x) {
      if (pixels[y * width + x] == colour) sum = {sum.area + 1, sum.x + x, sum.y + y};
    }
  }
  return {sum.area, sum.x / sum.area, sum.y / sum.area};
}

Image decode_png(const std::filesystem::path& path) {
  cairo_surface_t* surface = cairo_image_surface_create_from_png(path.c_str());
  REQUIRE(cairo_surface_status(surface) == CAIRO_STATUS_SUCCESS);
  Image image{.width = cairo_image_surface_get_width(surface)};
  REQUIRE(cairo_image_surface_get_stride(surface) == 4 * image.width);
  const std::span pixels(reinterpret_cast<const std::uint32_t*>(cairo_image_surface_get_data(surface)),
                         std::ptrdiff_t{image.width} * cairo_image_surface_get_height(surface));
  for (const std::uint32_t pixel : pixels) image.pixels.push_back(pixel & 0xffffff);
  cairo_surface_destroy(surface);
  return image;
}

Animation decode_gif(const std::filesystem::path& path) {
  GifFileType* gif = DGifOpenFileName(path.c_str(), nullptr);
  REQUIRE(gif != nullptr);
  REQUIRE(DGifSlurp(gif) == GIF_OK);
  Animation animation;
  for (int index = 0; index < gif->ImageCount; ++index) {
    GraphicsControlBlock control{};
    REQUIRE(DGifSavedExtensionToGCB(gif, index, &control) == GIF_OK);
    animation.delays.push_back(control.DelayTime);
    animation.frames.push_back(decode_frame(gif->SavedImages[index], *gif->SColorMap));
  }
  DGifCloseFile(gif, nullptr);
  return animation;
}

}  // namespace wholestep::testing
