#include "frontends/io/movie.h"

#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <new>

#include <fmt/core.h>

#include "frontends/io/failure.h"
#include "frontends/io/file.h"
#include "frontends/io/picture/colour.h"
#include "frontends/io/picture/figures.h"

namespace wholestep::io {
namespace {

/// In hundredths of a second. Browsers slow anything under two down to ten.
int frame_delay(double frames_per_second) {
  if (!(frames_per_second > 0)) {
    throw InputError(fmt::format("a movie cannot have {} frames per second", frames_per_second));
  }
  return static_cast<int>(std::lround(std::clamp(100 / frames_per_second, 2.0, 65535.0)));
}

struct CloseGif {
  void operator()(GifFileType* gif) const { EGifCloseFile(gif, nullptr); }
};

}  // namespace

class MovieWriter::Encoder {
 public:
  Encoder(const std::filesystem::path& path, int delay)
      : path_(path), delay_(delay), file_(path), gif_(EGifOpen(this, gather, nullptr)) {
    if (!gif_) throw std::bad_alloc();
  }

  void add(picture::Canvas canvas) {
    expect_unfinished();
    if (frames_ == 0) put_header(canvas.width(), canvas.height());
    if (canvas.width() != gif_->SWidth || canvas.height() != gif_->SHeight) {
      throw InputError(fmt::format("cannot add a frame to {}: its panels differ in number or extent from the first",
                                   path_.string()));
    }
    put_delay();
    put_image(canvas);
    ++frames_;
    flush();
  }

  void finish() {
    expect_unfinished();
    if (frames_ == 0) throw InputError(fmt::format("cannot finish {}: it has no frames", path_.string()));
    gif_.reset();  // Closing writes the trailer.
    flush();
    file_.commit();
  }

 private:
  /// giflib writes a few bytes at a time and no exception may pass through it, so a frame gathers in memory first.
  static int gather(GifFileType* gif, const GifByteType* bytes, int count) noexcept {
    try {
      static_cast<Encoder*>(gif->UserData)->pending_.append(reinterpret_cast<const char*>(bytes), count);
      return count;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  void flush() {
    file_.append(pending_);
    pending_.clear();
  }

  void put_header(int width, int height) {
    std::vector<GifColorType> colours(palette_.colours().size());
    std::ranges::transform(palette_.colours(), colours.begin(), [](picture::Colour colour) {
      return GifColorType{static_cast<GifByteType>(picture::red(colour)),
                          static_cast<GifByteType>(picture::green(colour)),
                          static_cast<GifByteType>(picture::blue(colour))};
    });
    const ColorMapObject map{
        .ColorCount = static_cast<int>(colours.size()), .BitsPerPixel = 8, .Colors = colours.data()};
    EGifSetGifVersion(gif_.get(), /*gif89=*/true);
    check(EGifPutScreenDesc(gif_.get(), width, height, map.BitsPerPixel, /*GifBackGround=*/0, &map));
    put_endless_loop();
  }

  void put_endless_loop() {
    constexpr std::string_view application = "NETSCAPE2.0";
    constexpr std::array<GifByteType, 3> repeat_forever{1, 0, 0};
    check(EGifPutExtensionLeader(gif_.get(), APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(gif_.get(), application.size(), application.data()));
    check(EGifPutExtensionBlock(gif_.get(), repeat_forever.size(), repeat_forever.data()));
    check(EGifPutExtensionTrailer(gif_.get()));
  }

  void put_delay() {
    const GraphicsControlBlock control{
        .DisposalMode = DISPOSE_DO_NOT, .DelayTime = delay_, .TransparentColor = NO_TRANSPARENT_COLOR};
    std::array<GifByteType, 4> block{};
    EGifGCBToExtension(&control, block.data());
    check(EGifPutExtension(gif_.get(), GRAPHICS_EXT_FUNC_CODE, block.size(), block.data()));
  }

  void put_image(picture::Canvas& canvas) {
    check(EGifPutImageDesc(gif_.get(), 0, 0, canvas.width(), canvas.height(), /*GifInterlace=*/false, nullptr));
    std::vector<GifPixelType> line(canvas.width());
    for (int y = 0; y < canvas.height(); ++y) {
      std::ranges::transform(canvas.row(y), line.begin(),
                             [&](picture::Colour colour) { return palette_.nearest(colour); });
      check(EGifPutLine(gif_.get(), line.data(), canvas.width()));
    }
  }

  void expect_unfinished() const {
    if (!gif_) fail_to_write(path_, "the movie is already finished");
  }

  void check(int status) const {
    if (status == GIF_OK) return;
    const char* cause = GifErrorString(gif_->Error);
    fail_to_write(path_, cause != nullptr ? cause : "the GIF encoder failed");
  }

  std::filesystem::path path_;
  int delay_;
  int frames_ = 0;
  picture::Palette palette_;
  AtomicFile file_;
  std::string pending_;
  std::unique_ptr<GifFileType, CloseGif> gif_;  // Last, because closing it writes to `pending_`.
};

MovieWriter::MovieWriter(const std::filesystem::path& path, double frames_per_second)
    : encoder_(std::make_unique<Encoder>(path, frame_delay(frames_per_second))) {}
MovieWriter::MovieWriter(MovieWriter&&) noexcept = default;
MovieWriter& MovieWriter::operator=(MovieWriter&&) noexcept = default;
MovieWriter::~MovieWriter() = default;

void MovieWriter::add_frame(const std::string& title, const std::vector<FieldPanel>& panels) {
  encoder_->add(picture::draw_fields(title, panels));
}

void MovieWriter::add_frame(const SectionPlot& plot) { encoder_->add(picture::draw_sections(plot)); }

void MovieWriter::add_frame(const std::string& title, const std::string& axis_label, const std::vector<double>& points,
                            const std::vector<Trace>& profiles) {
  encoder_->add(picture::draw_traces(title, axis_label, points, profiles));
}

void MovieWriter::finish() { encoder_->finish(); }

}  // namespace wholestep::io
