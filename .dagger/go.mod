module dagger/sluice

go 1.24
