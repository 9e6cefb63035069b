cmake_minimum_required(VERSION 3.18)
project(bench VERSION 0.2.0 LANGUAGES C CXX)

option(BENCH_WERROR "Treat warnings as errors" OFF)
option(BENCH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 BENCH_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>)
# Only the JSON reader is C++.
set(CMAKE_CXX_STANDARD 11)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
if(BENCH_WERROR)
  add_compile_options(-Werror)
endif()
if(BENCH_SANITIZE)
  set(sanitize -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(${sanitize} -g -O1 -fno-omit-frame-pointer)
  add_link_options(${sanitize})
endif()

find_package(PkgConfig REQUIRED)
# Each distribution has its own name for Lua's file.
pkg_search_module(lua REQUIRED IMPORTED_TARGET lua5.4 lua-5.4 lua54 lua)
if(NOT lua_VERSION MATCHES "^5\\.4")
  message(FATAL_ERROR "bench needs Lua 5.4, and pkg-config has only ${lua_VERSION}")
endif()
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libgit2 sqlite3>=3.35 libmd zlib RapidJSON)
find_library(csv csv REQUIRED)

# The build folder has the shape of an installation: bench finds the rest relative to itself.
file(GLOB host_sources CONFIGURE_DEPENDS host/*.c host/*.cc)
add_executable(bench ${host_sources})
target_link_libraries(bench PRIVATE PkgConfig::lua PkgConfig::libraries ${csv} m)
set_target_properties(bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)

set_target_properties(bench PROPERTIES ENABLE_EXPORTS ON)

# Loaded on first use, since their libraries would double every command's start-up.
pkg_check_modules(http REQUIRED IMPORTED_TARGET libcurl>=7.80)
pkg_check_modules(server REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
foreach(module http server)
  add_library(${module} MODULE host/modules/${module}.c)
  target_link_libraries(${module} PRIVATE PkgConfig::lua PkgConfig::${module} m)
  set_target_properties(${module} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY libexec/bench)
  install(TARGETS ${module} DESTINATION libexec/bench)
endforeach()

file(GLOB spawn_sources CONFIGURE_DEPENDS host/spawn/*.c)
add_executable(bench-spawn ${spawn_sources})
target_link_libraries(bench-spawn PRIVATE m)
set_target_properties(bench-spawn PROPERTIES RUNTIME_OUTPUT_DIRECTORY libexec/bench)

pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
file(GLOB sample_sources CONFIGURE_DEPENDS host/sample/*.c)
add_executable(bench-sample ${sample_sources})
target_link_libraries(bench-sample PRIVATE PkgConfig::libdw)
set_target_properties(bench-sample PROPERTIES RUNTIME_OUTPUT_DIRECTORY libexec/bench)

file(GLOB load_sources CONFIGURE_DEPENDS host/load/*.c)
add_executable(bench-load ${load_sources})
target_link_libraries(bench-load PRIVATE PkgConfig::http m)
set_target_properties(bench-load PROPERTIES RUNTIME_OUTPUT_DIRECTORY libexec/bench)

# No peak_rss reads lower than the spawner's own, which static linking halves.
include(CheckCSourceCompiles)
set(CMAKE_REQUIRED_LINK_OPTIONS -static)
check_c_source_compiles("int main(void) { return 0; }" HAVE_STATIC_LIBC)
if(HAVE_STATIC_LIBC AND NOT BENCH_SANITIZE)
  target_link_options(bench-spawn PRIVATE -static)
endif()

file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/share/bench")
foreach(folder lua markers recipes web)
  file(CREATE_LINK "${CMAKE_SOURCE_DIR}/${folder}" "${CMAKE_BINARY_DIR}/share/bench/${folder}" SYMBOLIC)
  install(DIRECTORY ${folder} DESTINATION share/bench PATTERN __pycache__ EXCLUDE PATTERN .bench EXCLUDE)
endforeach()
install(TARGETS bench DESTINATION bin)
install(TARGETS bench-spawn bench-sample bench-load DESTINATION libexec/bench)

# The man page and the completions are made from the commands' own definitions.
file(GLOB commands CONFIGURE_DEPENDS lua/bench/cli/*.lua)
set(generated share/man/man1/bench.1 share/bash-completion/completions/bench
    share/zsh/vendor-completions/_bench share/fish/vendor_completions.d/bench.fish)
add_custom_command(OUTPUT ${generated}
  COMMAND bench exec "${CMAKE_SOURCE_DIR}/packaging/generate.lua" ${generated}
  DEPENDS bench packaging/generate.lua ${commands} VERBATIM)
add_custom_target(manual ALL DEPENDS ${generated})
foreach(file ${generated})
  get_filename_component(folder ${file} DIRECTORY)
  install(FILES "${CMAKE_BINARY_DIR}/${file}" DESTINATION ${folder})
endforeach()
install(FILES README.md CHANGELOG.md DESTINATION share/doc/bench)
install(FILES LICENSE DESTINATION share/doc/bench RENAME copyright)
install(DIRECTORY docs examples DESTINATION share/doc/bench PATTERN __pycache__ EXCLUDE PATTERN .bench EXCLUDE)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The bench authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "finds the commit that made a project slower or larger")
set(CPACK_PACKAGE_DESCRIPTION "Builds commits, measures them side by side, keeps the results, and stays silent about noise.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils, lld")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "git, strace, ca-certificates, lua-argparse, lua-yaml, libjs-dygraphs")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "heaptrack, valgrind")
include(CPack)
