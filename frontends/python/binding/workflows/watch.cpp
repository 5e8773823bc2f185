#include "frontends/python/binding/workflows/watch.h"

#include "frontends/python/binding/workflows/conversions.h"

namespace wholestep::python {
namespace {

/// How long a workflow has to reach a point where it asks whether to stop.
constexpr double seconds_of_grace = 0.5;

}  // namespace

Watch::Watch(nb::handle listener) {
  const auto tell = [this, listener](const char* method) {
    return [=, this](const std::string& line) { in_python([&] { listener.attr(method)(to_text(line)); }); };
  };
  observer_.note = tell("note");
  observer_.warning = tell("warning");
  observer_.wants_stop = [this] { return wants_stop(); };
  observer_.offer_rescue = [this](const Observer::Rescue& rescue) {
    const std::scoped_lock lock(rescue_mutex_);
    rescue_ = rescue;
  };
  if (nb::cast<bool>(listener.attr("wants_progress"))) {
    observer_.progress = [this, listener](const Progress& now) {
      in_python([&] {
        listener.attr("progress")(now.unit, now.first, now.done, now.last, now.seconds, now.remark, now.is_over);
      });
    };
  }
  if (nb::cast<bool>(listener.attr("wants_frames"))) {
    observer_.frame = [this, listener](const Frame& frame) {
      const Frame whole = collected(frame);
      in_python([&] { listener.attr("frame")(**to_dict(whole)); });
    };
  }
}

void Watch::attend(const std::function<void()>& work) {
  try {
    const InterruptCheck check([this] { end_if_overdue(); });
    const nb::gil_scoped_release release;
    work();
  } catch (const Error& error) {
    if (!held_) throw;
    held_->value().attr("add_note")(to_text(error.what()));
  }
  if (held_) throw nb::python_error(*held_);
}

bool Watch::in_python(const std::function<void()>& call) {
  const nb::gil_scoped_acquire lock;
  if (held_) return true;
  try {
    call();
  } catch (const nb::python_error& error) {
    held_.emplace(error);
    since_held_ = {};
  }
  return held_.has_value();
}

bool Watch::wants_stop() {
  return in_python([] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
}

// One gradient may be a single loop of hours. A rank that left it alone would leave the others waiting.
void Watch::end_if_overdue() {
  if (!wants_stop() || since_held_.seconds() < seconds_of_grace || ranks::count() > 1) return;
  std::unique_lock lock(rescue_mutex_);
  const Observer::Rescue rescue = std::exchange(rescue_, {});
  lock.unlock();
  if (rescue) throw Interrupted(rescue());
}

}  // namespace wholestep::python
