# Run as a script. Writes to OUTPUT a source file whose build_id() is a digest of FILES and of COMPILER, so that the
# kernel cache never serves code that another version of the compiler made.

set(digests "${COMPILER}")
foreach(file IN LISTS FILES)
  file(SHA256 ${file} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 id "${digests}")

file(WRITE ${OUTPUT} "#include <string_view>
namespace wholestep::detail {
std::string_view build_id() { return \"${id}\"; }
}
")
