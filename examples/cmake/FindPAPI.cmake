# Finds PAPI as its clients do: under PAPI_PREFIX or where pkg-config says, with the version read
# from papi.h. PAPI_STATIC chooses libpapi.a.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(PC_PAPI QUIET papi)
endif()

set(papi_file libpapi.so)
if(PAPI_STATIC)
  set(papi_file libpapi.a)
endif()
find_path(PAPI_INCLUDE_DIR papi.h HINTS ${PAPI_PREFIX} ${PC_PAPI_PREFIX} PATH_SUFFIXES include)
find_library(PAPI_LIBRARY ${papi_file} HINTS ${PAPI_PREFIX} ${PC_PAPI_LIBDIR} PATH_SUFFIXES lib)

if(PAPI_INCLUDE_DIR)
  file(STRINGS ${PAPI_INCLUDE_DIR}/papi.h papi_line REGEX "^#define[ \t]+PAPI_VERSION[ \t]")
  string(REGEX REPLACE ".*\\(([0-9]+),([0-9]+),([0-9]+),.*" "\\1.\\2.\\3" PAPI_VERSION "${papi_line}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(PAPI REQUIRED_VARS PAPI_LIBRARY PAPI_INCLUDE_DIR VERSION_VAR PAPI_VERSION)

if(PAPI_FOUND AND NOT TARGET PAPI::PAPI)
  add_library(PAPI::PAPI UNKNOWN IMPORTED)
  set_target_properties(PAPI::PAPI PROPERTIES
    IMPORTED_LOCATION ${PAPI_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${PAPI_INCLUDE_DIR}
    INTERFACE_LINK_LIBRARIES "pthread;dl;rt;m")
endif()
