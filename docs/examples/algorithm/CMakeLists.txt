cmake_minimum_required(VERSION 3.25)
project(delay LANGUAGES CXX)

find_package(qedsim REQUIRED)

# All of qedsim's command line, with one more congestion control algorithm.
qedsim_add_simulator(qedsim-delay delay.cpp)
