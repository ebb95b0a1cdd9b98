# The Python package. pyproject.toml sends the rest of the installed tree to the environment's prefix.
set(package ${SKBUILD_PLATLIB_DIR}/ulmt)
install(DIRECTORY src/python/ulmt/ DESTINATION ${package} PATTERN __pycache__ EXCLUDE)
# No path from a package to the prefix holds for every kind of environment, so it has a copy of its own.
install(TARGETS ulmt LIBRARY DESTINATION ${package} NAMELINK_SKIP)

# A wheel has no links, so each name of the library costs a copy.
set_property(TARGET ulmt PROPERTY VERSION)
if(TARGET ulmt_command)
    set_target_properties(ulmt_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON) # a libelf of the user's own
endif()
