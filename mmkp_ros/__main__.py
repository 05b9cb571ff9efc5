from mmkp_ros.cli.main import main

main()
