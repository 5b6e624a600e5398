rootProject.name = "onetime-client"
