# The Debian package, which `./dev package` builds.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The wholestep maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are opened or run only when needed, so nothing that is linked shows them. Exports for the CPU take `ld`.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libsleef3, libopenblas0, fonts-dejavu-core, binutils")
# dpkg-shlibdeps misses this one, since it finds LLVM through a link that belongs to the development package.
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libllvm19")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin)
include(CPack)
