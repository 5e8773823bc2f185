#include "frontends/python/binding/binding.h"

#include <nanobind/stl/filesystem.h>

namespace wholestep::python {
namespace {

using detail::Variants;

/// The tensors of a result, and the number by which Python knows its form.
using Outcome = std::pair<Leaves, std::int64_t>;

/// `record` takes stand-ins for the arguments to such an outcome. Each call brings it, so no cycle passes through C++.
Variants::Call call_of(Leaves arguments, nb::handle record) {
  std::vector<std::size_t> weak_ones;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (is_weak(arguments[i])) weak_ones.push_back(i);
  }
  const auto recorded = [record, weak_ones](Leaves stand_ins) {
    for (const std::size_t i : weak_ones) stand_ins[i] = weak(stand_ins[i]);
    const nb::gil_scoped_acquire lock;
    const nb::object outcome = record(stand_ins);
    const Variants::Rebuild rebuild = [form = nb::cast<std::int64_t>(outcome[1])](const Leaves& results) {
      return std::make_shared<Outcome>(results, form);
    };
    return std::pair{to_leaves(outcome[0]), rebuild};
  };
  return {typeid(Outcome), std::move(weak_ones), std::move(arguments), recorded};
}

/// Another thread may hold the program while it waits for the GIL.
template <class Work>
auto without_gil(const Work& work) {
  const Running running;
  return work();
}

void bind_report(nb::module_& module) {
  nb::class_<Report::Kernel>(module, "Kernel",
                             "One kernel. Its launches are counted and timed only in a program with `profile`.")
      .def_ro("name", &Report::Kernel::name)
      .def_ro("bytes", &Report::Kernel::bytes, "The memory traffic of one launch.")
      .def_ro("flops", &Report::Kernel::flops, "The arithmetic of one launch.")
      .def_ro("launches", &Report::Kernel::launches)
      .def_ro("seconds", &Report::Kernel::seconds);
  nb::class_<ReversalPlan>(module, "ReversalPlan", "How reverse mode last got back through a loop.")
      .def_ro("steps", &ReversalPlan::steps)
      .def_ro("taped_steps", &ReversalPlan::taped_steps)
      .def_ro("checkpoints", &ReversalPlan::checkpoints)
      .def_ro("repeated_steps", &ReversalPlan::repeated_steps)
      .def_ro("bytes", &ReversalPlan::bytes);
}

}  // namespace

void bind_program(nb::module_& module) {
  bind_report(module);
  nb::enum_<Device>(module, "Device").value("cpu", Device::cpu).value("cuda", Device::cuda);
  nb::class_<Variants>(module, "Variants")
      .def("__init__",
           [](Variants* self, int threads, bool fuse, bool fma, bool cache, bool profile, std::int64_t checkpoint_bytes,
              Device device, const std::string& architecture) {
             new (self) Variants({threads, fuse, fma, cache, profile, checkpoint_bytes, device, architecture});
           })
      .def("run",
           [](const Variants& self, Leaves arguments, nb::handle record) {
             const Variants::Call call = call_of(std::move(arguments), record);
             return std::move(*std::static_pointer_cast<Outcome>(without_gil([&] { return self.run(call); })));
           })
      .def("prepare",
           [](const Variants& self, Leaves arguments, nb::handle record) {
             const Variants::Call call = call_of(std::move(arguments), record);
             without_gil([&] { self.prepare(call); });
           })
      .def("save",
           [](const Variants& self, Leaves arguments, nb::handle record, const std::filesystem::path& file,
              const std::vector<std::string>& argument_names, const std::vector<std::string>& result_names) {
             const Variants::Call call = call_of(std::move(arguments), record);
             without_gil([&] { self.save(file, {argument_names, result_names}, call); });
           })
      .def("dump",
           [](const Variants& self, Leaves arguments, nb::handle record, std::string_view stage) {
             const Variants::Call call = call_of(std::move(arguments), record);
             return without_gil([&] { return self.dump(stage, call); });
           })
      .def("kernels", [](const Variants& self) { return without_gil([&] { return self.report(); }).kernels; })
      .def("reversals", [](const Variants& self) {
        std::vector<ReversalPlan> plans;
        for (const Reversal& each : without_gil([&] { return self.report(); }).reversals) plans.push_back(each.last);
        return plans;
      });
}

}  // namespace wholestep::python
