# Two exported models in one program. From the project's root:
#
#     python -m host.train --system lorenz --export
#     python -m host.train --system mackey-glass --export
#     cmake -S examples/two_models -B out/two_models -DEXPORTS="$PWD/out"
#     cmake --build out/two_models
#     echo "1.5 2.5 20 0.9" | out/two_models/two_models
cmake_minimum_required(VERSION 3.13)
project(two_models LANGUAGES C)

add_subdirectory(${EXPORTS}/lorenz/c lorenz)
add_subdirectory(${EXPORTS}/mackey-glass/c mackey_glass)

add_executable(two_models main.c)
target_link_libraries(two_models PRIVATE foretick::lorenz foretick::mackey_glass)
