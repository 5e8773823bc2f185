#include "frontends/python/binding/workflows/conversions.h"

namespace wholestep::python {

Options to_options(const nb::dict& options) {
  Options read;
  const auto set = [&]<class T>(const char* name, T& member) {
    if (!nb::try_cast(options[name], member)) throw InputError(std::string(name) + " is out of range");
  };
  set("output_dir", read.output_dir);
  set("case_name", read.case_name);
  set("overwrite", read.overwrite);
  set("resume", read.resume);
  set("device", read.device);
  set("arch", read.arch);
  set("threads", read.threads);
  set("profile", read.profile);
  set("memory", read.memory);
  set("mode", read.mode);
  set("ranks", read.ranks);
  return read;
}

nb::object to_text(const std::string& text) {
  return nb::steal(PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text)));
}

nb::dict to_dict(const NamedTensors& tensors) {
  nb::dict entries;
  for (const auto& [name, tensor] : tensors.entries()) entries[name.c_str()] = to_python(tensor);
  return entries;
}

nb::dict to_dict(const Frame& frame) {
  return dict_of("step"_a = frame.step, "time"_a = frame.time, "fields"_a = to_dict(frame.fields),
                 "diagnostics"_a = frame.diagnostics, "profiles"_a = to_dict(frame.profiles));
}

nb::dict to_dict(const Result& result, const nb::dict& more) {
  nb::list warnings;
  for (const std::string& warning : result.warnings) warnings.append(to_text(warning));
  return dict_of("text"_a = to_text(result.summary + result.profile), "files"_a = result.files, "warnings"_a = warnings,
                 **more);
}

Frame collected(Frame frame) {
  for (NamedTensors* all : {&frame.fields, &frame.profiles}) {
    for (const NamedTensors parts = *all; const auto& [name, part] : parts.entries()) {
      if (ranks::is_scattered(part)) *all = all->with({{name, ranks::collect(part)}});
    }
  }
  return frame;
}

}  // namespace wholestep::python
