#include "codegen/llvm/objects.h"

// LLVM's C interface does all that is needed here, and its headers compile hundreds of times faster.
#include <dlfcn.h>
#include <fmt/format.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Support/ErrorHandling.h>
#include <wholestep/bundle.h>
#include <wholestep/parallel.h>

#include <bit>
#include <mutex>
#include <new>
#include <span>

#include "ir/check.h"
#include "ir/fork.h"

namespace wholestep::codegen::llvm {
namespace {

constexpr const char* triple = "x86_64-unknown-linux-gnu";
// The code arrives vectorised, unrolled and fused, so LLVM has only to tidy it and allocate registers.
constexpr const char* pipeline = "always-inline,function(mem2reg,early-cse,simplifycfg,loop-mssa(licm),instsimplify)";

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

template <class Object>
Owned<Object> own(Object* object, void (*dispose)(Object*)) {
  return {object, dispose};
}

void expect_success(LLVMErrorRef error) {
  if (error == nullptr) return;
  const auto message = own(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
  // A load that lacked memory to map does not say so. This fails in its place if little is left.
  ::operator delete(::operator new(8 << 20));
  throw Error(fmt::format("LLVM: {}", message.get()));
}

/// For the functions that return true on failure, and take the place for a message last.
template <class Function>
void call_with_message(const Function& function) {
  char* text = nullptr;
  const bool failed = function(&text) != 0;
  const auto message = own(text, LLVMDisposeMessage);
  if (failed) ir::internal_error(message.get());
}

/// LLVM takes much of its memory from malloc, and aborts if there is none. This does as `new` would instead.
void run_out_of_memory(void* /*unused*/, const char* /*reason*/, bool /*wants_diagnostics*/) {
  if (const std::new_handler handler = std::get_new_handler()) handler();
  throw std::bad_alloc();
}

void initialise() {
  static std::once_flag once;
  std::call_once(once, [] {
    ::llvm::install_bad_alloc_error_handler(run_out_of_memory);
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInitializeNativeAsmParser();
  });
}

Owned<LLVMOpaqueTargetMachine> make_machine(const Target& target) {
  LLVMTargetRef architecture = nullptr;
  call_with_message([&](char** message) { return LLVMGetTargetFromTriple(triple, &architecture, message); });
  const std::string features = fmt::to_string(fmt::join(target.features, ","));
  return own(LLVMCreateTargetMachine(architecture, triple, target.cpu.c_str(), features.c_str(),
                                     LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall),
             LLVMDisposeTargetMachine);
}

void dispose(LLVMOrcLLJITRef jit) {
  const ir::ForkDelay delay;
  LLVMConsumeError(LLVMOrcDisposeLLJIT(jit));
}

LLVMMemoryBufferRef buffer_of(const std::string& bytes) {
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "wholestep");
  if (buffer == nullptr) run_out_of_memory(nullptr, nullptr, false);
  return buffer;
}

std::string compile_unit(const std::string& text, LLVMTargetMachineRef machine) {
  const auto context = own(LLVMContextCreate(), LLVMContextDispose);
  LLVMModuleRef parsed = nullptr;
  call_with_message(
      [&](char** message) { return LLVMParseIRInContext(context.get(), buffer_of(text), &parsed, message); });
  const auto module = own(parsed, LLVMDisposeModule);
  LLVMSetTarget(parsed, triple);
  LLVMSetModuleDataLayout(parsed, own(LLVMCreateTargetDataLayout(machine), LLVMDisposeTargetData).get());
  call_with_message([&](char** message) { return LLVMVerifyModule(parsed, LLVMReturnStatusAction, message); });

  const auto options = own(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  expect_success(LLVMRunPasses(parsed, pipeline, machine, options.get()));
  LLVMMemoryBufferRef emitted = nullptr;
  call_with_message([&](char** message) {
    return LLVMTargetMachineEmitToMemoryBuffer(machine, parsed, LLVMObjectFile, message, &emitted);
  });
  const auto object = own(emitted, LLVMDisposeMemoryBuffer);
  return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
}

/// LLVM's own search would open it for the whole process, where it could take the place of PyTorch's.
void* open_sleef() {
  const std::string file = wholestep::detail::bundled_file("libwholestep-sleef.so").value_or(WHOLESTEP_SLEEF_LIBRARY);
  if (void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL)) return library;
  throw Error(fmt::format("compiled code needs SLEEF: {}", dlerror()));
}

LLVMErrorRef define_from(LLVMOrcDefinitionGeneratorRef /*generator*/, void* source, LLVMOrcLookupStateRef* /*state*/,
                         LLVMOrcLookupKind /*kind*/, LLVMOrcJITDylibRef library, LLVMOrcJITDylibLookupFlags /*flags*/,
                         LLVMOrcCLookupSet wanted, std::size_t count) {
  std::vector<LLVMOrcCSymbolMapPair> found;
  for (const auto& [name, flags] : std::span(wanted, count)) {
    void* const address = dlsym(source, LLVMOrcSymbolStringPoolEntryStr(name));
    if (address == nullptr) continue;
    LLVMOrcRetainSymbolStringPoolEntry(name);
    found.push_back({name, {std::bit_cast<LLVMOrcExecutorAddress>(address), {LLVMJITSymbolGenericFlagsExported, 0}}});
  }
  return found.empty() ? nullptr : LLVMOrcJITDylibDefine(library, LLVMOrcAbsoluteSymbols(found.data(), found.size()));
}

}  // namespace

std::vector<std::string> compile_units(const std::vector<std::string>& units, const Target& target, int threads) {
  initialise();
  std::vector<std::string> objects(units.size());
  in_parallel(units.size(), threads,
              [&](std::size_t i) { objects[i] = compile_unit(units[i], make_machine(target).get()); });
  return objects;
}

ir::LoadedCode load_objects(const std::vector<std::string>& objects, int kernel_count) {
  initialise();
  LLVMOrcLLJITRef jit = nullptr;
  expect_success(LLVMOrcCreateLLJIT(&jit, nullptr));
  ir::LoadedCode code{.owner = {jit, dispose}};

  LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(jit);
  static void* const sleef = open_sleef();
  LLVMOrcJITDylibAddGenerator(library, LLVMOrcCreateCustomCAPIDefinitionGenerator(define_from, sleef, nullptr));
  for (const std::string& object : objects) expect_success(LLVMOrcLLJITAddObjectFile(jit, library, buffer_of(object)));

  for (int kernel = 0; kernel < kernel_count; ++kernel) {
    LLVMOrcExecutorAddress address = 0;
    expect_success(LLVMOrcLLJITLookup(jit, &address, ir::kernel_symbol(kernel).c_str()));
    code.kernels.push_back(std::bit_cast<ir::KernelFunction>(address));
  }
  return code;
}

}  // namespace wholestep::codegen::llvm
