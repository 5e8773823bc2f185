# The settings of a wheel that needs nothing of the machine. Its C++ library is linked statically, since an old system's
# is too old, so no other library in C++ may be shared.

foreach(name fmt tomlplusplus)
  add_library(${name}::${name} INTERFACE IMPORTED GLOBAL)
endforeach()
target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)

add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-static-libstdc++ LINKER:--gc-sections LINKER:--as-needed)

# conda's header of this name hides glibc's.
find_library(WHOLESTEP_ICONV iconv REQUIRED)
link_libraries(${WHOLESTEP_ICONV})
