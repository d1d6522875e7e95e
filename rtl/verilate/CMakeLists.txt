qedsim_library(verilate USES qedsim::base PRIVATE ${CMAKE_DL_LIBS})
qedsim_embed(verilate shipped_files.inc NAME
             ../*.sv ../*.cpp ${PROJECT_SOURCE_DIR}/traces/views/*.gtkw)
