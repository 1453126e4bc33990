require_header(CLI11_HEADERS CLI/CLI.hpp libcli11-dev cli11)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gpuaudit ${sources})
set_target_properties(gpuaudit PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(gpuaudit SYSTEM PRIVATE ${CLI11_HEADERS})
target_compile_definitions(gpuaudit PRIVATE GPUAUDIT_VERSION="${PROJECT_VERSION}")
target_precompile_headers(gpuaudit PRIVATE ${PROJECT_SOURCE_DIR}/policy/text.h)
target_link_libraries(gpuaudit PRIVATE hosted_engine engine)
# Static, so that it runs in any container and in the broken environments that it is asked about.
target_link_options(gpuaudit PRIVATE -static LINKER:--gc-sections)
add_dependencies(gpuaudit gpuaudit_module gpuaudit_shim)
configure_file(${PROJECT_SOURCE_DIR}/scripts/gpuaudit-entrypoint ${PROJECT_BINARY_DIR} COPYONLY)
