#include "codegen/llvm/render.h"

#include <array>
#include <set>

#include "codegen/llvm/render_routine.h"

namespace wholestep::codegen::llvm {
namespace {

/// Enough to repay the cost of an object file, and little enough to spread a program over the cores.
constexpr std::size_t unit_bytes = 150'000;
/// LLVM notes for each access of an inlined routine all the slots that it cannot overlap.
constexpr std::size_t max_inlined_slots = 48;

class ModuleRenderer {
 public:
  ModuleRenderer(const Module& module, const Target& target) : module_(module), target_(target) {}

  std::vector<std::string> run() && {
    std::set<int> shared;
    for (int i = 0; i < module_.kernels.size(); ++i) {
      const std::vector<Call>& calls = module_.kernels[i].calls;
      // A lone routine may have only a few elements to a tile, so it goes inside the loop over tiles.
      const bool inlined = calls.size() == 1 && calls[0].slots.size() <= max_inlined_slots;
      if (inlined) define_routine(calls[0].routine, "internal", fmt::format("body{}", i), "alwaysinline");
      define_kernel(i, inlined);
      for (const Call& call : calls) {
        if (!inlined) shared.insert(call.routine);
      }
      // Calls go to other units, whose names must not be both declared and defined here.
      if (text_.size() > unit_bytes || i + 1 == module_.kernels.size()) close_unit();
    }
    for (const int routine : shared) {
      define_routine(routine, "", fmt::format("routine{}", routine), "noinline");
      if (text_.size() > unit_bytes || routine == *shared.rbegin()) close_unit();
    }
    return std::move(units_);
  }

 private:
  void close_unit() {
    // Without the two widths, LLVM halves 512-bit vectors on processors where it expects them to run hot.
    // Without the alignment, spilled vectors straddle cache lines.
    units_.push_back(
        fmt::format("{0}{1}\nattributes #0 = {{ nounwind alignstack=64 \"min-legal-vector-width\"=\"{2}\" "
                    "\"prefer-vector-width\"=\"{2}\" }}\n",
                    text_, fmt::join(declarations_, "\n"), 8 * target_.register_bytes()));
    text_.clear();
    declarations_.clear();
  }

  static std::string parameters(const Routine& routine) {
    std::vector<std::string> list;
    list.reserve(routine.slots + routine.tile_rank);
    for (int i = 0; i < routine.slots; ++i) list.push_back(fmt::format("ptr noalias %slot{}", i));
    for (int i = 0; i < routine.tile_rank; ++i) list.push_back(fmt::format("i64 %tile{}", i));
    return fmt::to_string(fmt::join(list, ", "));
  }

  void define_routine(int number, std::string_view linkage, std::string_view name, std::string_view inlining) {
    const Routine& routine = module_.routines[number];
    Writer writer(declarations_);
    write_routine(writer, target_, routine);
    text_ += fmt::format("define {} void @{}({}) {} #0 {{\n{}}}\n\n", linkage, name, parameters(routine), inlining,
                         writer.text());
  }

  /// As bytes, which LLVM reads far faster than numbers.
  void declare_table(std::int64_t number) {
    if (!declarations_.insert(fmt::format("; table {}", number)).second) return;
    const std::span bytes = module_.tables[number].bytes();
    text_ += fmt::format("@table{} = private constant [{} x i8] c\"\\{:02X}\", align 64\n", number, bytes.size(),
                         fmt::join(bytes, "\\"));
  }

  std::string pointer_to(Writer& writer, const Storage& storage) {
    if (storage.kind == Storage::Kind::scratch)
      return writer.define("getelementptr i8, ptr %scratch, i64 {}", storage.position);
    if (storage.kind == Storage::Kind::buffer) {
      return writer.define("load ptr, ptr {}, !invariant.load !{{}}",
                           writer.define("getelementptr ptr, ptr %buffers, i64 {}", storage.position));
    }
    declare_table(storage.position);
    return fmt::format("@table{}", storage.position);
  }

  void write_call(Writer& w, const Call& call, const std::string& name, const std::vector<std::string>& coordinates) {
    std::vector<std::string> arguments;
    for (const Storage& slot : call.slots) arguments.push_back("ptr " + pointer_to(w, slot));
    for (const std::string& coordinate : coordinates) arguments.push_back("i64 " + coordinate);
    w.line("call void @{}({})", name, fmt::join(arguments, ", "));
  }

  static std::vector<std::string> coordinates_of(Writer& w, const std::string& tile, const Shape& grid) {
    std::vector<std::string> coordinates;
    const Shape strides = ir::strides_of(grid);
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      const std::string row = w.define("udiv i64 {}, {}", tile, strides[axis]);
      coordinates.push_back(axis == 0 ? row : w.define("urem i64 {}, {}", row, grid[axis]));
    }
    return coordinates;
  }

  static std::int64_t lead_of(const Call& call) { return call.role == Role::prefetches_next ? 1 : call.warm_up; }

  void define_kernel(int number, bool inlined) {
    const Kernel& kernel = module_.kernels[number];
    std::int64_t warm_up = 0;
    for (const Call& call : kernel.calls) warm_up = std::max(warm_up, lead_of(call));
    Writer w(declarations_);
    w.label("entry");
    w.line("%is_shared = icmp slt i64 {}, {}", w.define("sub nsw i64 %last, %first"), ir::element_count(kernel.grid));
    w.line("%start = sub nsw i64 %first, {}", warm_up);
    w.line("br {}, label %next_tile, label %done", w.compare("icmp slt", {{}, "%first"}, {{}, "%last"}).typed());
    w.label("next_tile");
    w.line("%tile = phi i64 [%start, %entry], [%following, %called]");
    for (std::size_t i = 0; i < kernel.calls.size(); ++i) {
      const Call& call = kernel.calls[i];
      const std::string name = inlined ? fmt::format("body{}", number) : fmt::format("routine{}", call.routine);
      if (!inlined) {
        declarations_.insert(
            fmt::format("declare void @{}({}) nounwind", name, parameters(module_.routines[call.routine])));
      }
      const std::string tile = w.define("add nsw i64 %tile, {}", lead_of(call));
      std::string due = lead_of(call) == warm_up ? "true" : w.define("icmp sge i64 {}, %first", tile);
      if (call.role != Role::works) {
        const std::string wanted = w.define("and i1 %is_shared, {}", w.define("icmp slt i64 {}, %last", tile));
        due = w.define("and i1 {}, {}", due, wanted);
      }
      w.line("br i1 {0}, label %call{1}, label %after{1}", due, i);
      w.label(fmt::format("call{}", i));
      write_call(w, call, name, coordinates_of(w, tile, kernel.grid));
      w.line("br label %after{}", i);
      w.label(fmt::format("after{}", i));
    }
    w.line("br label %called");
    w.label("called");
    w.count_on("%following", "%tile");
    w.line("br {}, label %next_tile, label %done", w.compare("icmp slt", {{}, "%following"}, {{}, "%last"}).typed());
    w.label("done");
    w.line("ret void");
    text_ += fmt::format("define void @{}(ptr %buffers, ptr %scratch, i64 %first, i64 %last) #0 {{\n{}}}\n\n",
                         ir::kernel_symbol(number), w.text());
  }

  const Module& module_;
  const Target& target_;
  std::vector<std::string> units_;
  std::string text_;
  std::set<std::string> declarations_;
};

}  // namespace

std::vector<std::string> render(const Module& module, const Target& target) {
  return ModuleRenderer(module, target).run();
}

}  // namespace wholestep::codegen::llvm
