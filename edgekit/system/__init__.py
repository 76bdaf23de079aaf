"""What any program needs: errors, atomic files, threads, ranks, devices and progress."""
