@echo off
rem See launch.py.
setlocal
where /q py && (set "launcher=py -3") || (set "launcher=python")
%launcher% "%~dp0launch.py" test %*
